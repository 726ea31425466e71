package jinja

import (
	"slices"
	"strings"
)

// statement parses a tag, from its name to just before the end of its last closing tag.
func (p *parser) statement(at position, line int) statement {
	switch name := p.identifier(); name {
	case "if":
		return p.ifTag(at)
	case "for":
		return p.forTag(at)
	case "break", "continue":
		return p.jumpTag(at, name)
	case "set":
		return p.setTag(at)
	case "do":
		return assign(func(*scope, any) {}, p.tuple(p.expression))
	case "with":
		return p.withTag(at)
	case "filter":
		r := p.r
		text := p.apply(at, p.filteredBlock(at, "endfilter", true), func(_ *scope, v any) any { return r.anyText(v) })
		return p.print(text, line)
	case "macro":
		return p.macroTag(at)
	case "call":
		return p.print(p.callTag(at), line)
	case "include":
		return p.print(p.includeTag(at), line)
	case "import", "import_yaml", "import_json", "import_text":
		return p.importTag(at, strings.TrimPrefix(name, "import"))
	case "from":
		return p.fromTag(at)
	case "load_yaml", "load_json", "load_text":
		return p.loadTag(at, name)
	default:
		if strings.HasPrefix(name, "end") || name == "else" || name == "elif" {
			at.fail("this tag does not match the block that is open here")
		}
		refuseName(at, "tag", name)
		return nil
	}
}

func (p *parser) ifTag(at position) statement {
	r := p.r
	var conditions []expr
	var bodies []block
	p.frame.branches++
	for closer := "elif"; closer != "endif"; {
		condition, closers := constant(true), []string{"endif"}
		if closer == "elif" {
			condition, closers = p.tuple(p.or), append(closers, "elif", "else")
		}
		var body block
		body, closer = p.section(at, closers...)
		conditions, bodies = append(conditions, condition), append(bodies, body)
	}
	p.frame.branches--
	return func(s *scope) flow {
		for i, condition := range conditions {
			if r.spend(1); r.truth(condition(s)) {
				return bodies[i].run(s)
			}
		}
		return flowOn
	}
}

func (p *parser) jumpTag(at position, name string) statement {
	if !p.inLoop {
		at.fail("%s must be directly inside a for loop", name)
	}
	if name == "break" {
		return func(*scope) flow { return flowBreak }
	}
	return func(*scope) flow { return flowContinue }
}

// target stores a value in a variable, or unpacks it into several.
type target func(*scope, any)

func assign(to target, value expr) statement {
	return func(s *scope) flow {
		to(s, value(s))
		return flowOn
	}
}

// newName parses a name that is about to be assigned.
func (p *parser) newName() string {
	at, name := p.here(), p.identifier()
	if _, isConstant := constants[name]; isConstant || slices.Contains([]string{"loop", "caller", "varargs", "kwargs"}, name) {
		at.fail("%q is reserved; choose another name", name)
	}
	return name
}

// target parses names to assign, and adds them to names.
func (p *parser) target(names *[]string) target {
	defer p.nest()()
	r, at := p.r, p.here()
	var parts []target
	for more := true; more; more = p.accept(",") {
		if p.accept("(") {
			parts = append(parts, p.target(names))
			p.expect(")")
			continue
		}
		name := p.newName()
		*names = append(*names, name)
		parts = append(parts, func(s *scope, value any) { s.set(name, value) })
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return func(s *scope, value any) {
		r.at = at
		values := r.items(value)
		if len(values) != len(parts) {
			r.fail("cannot unpack %d values into %d names", len(values), len(parts))
		}
		for i, part := range parts {
			part(s, values[i])
		}
	}
}

func (p *parser) declare(names ...string) {
	for _, name := range names {
		p.frame.mention(name, true)
	}
}

func (p *parser) setTag(at position) statement {
	var names []string
	var to target
	if p.peek().kind == tokenName && p.sees(p.peek().text, ".") {
		to = p.namespaceTarget()
	} else {
		to = p.target(&names)
	}
	var value expr
	if p.accept("=") {
		value = p.tuple(p.expression)
	} else {
		value = p.filteredBlock(at, "endset", p.accept("|"))
	}
	p.declare(names...)
	return assign(to, value)
}

func (p *parser) namespaceTarget() target {
	r, owner := p.r, p.variable()
	p.expect(".")
	name := p.identifier()
	return func(s *scope, value any) {
		ns, ok := owner(s).(namespace)
		if !ok {
			r.fail("only a namespace() has attributes that can be set; for a dict, use update")
		}
		r.put(ns.dict, name, value)
	}
}

// filteredBlock parses any filters, and the section whose text they work on.
func (p *parser) filteredBlock(at position, closer string, hasFilter bool) expr {
	r := p.r
	var body block
	value := expr(func(s *scope) any { return r.capture(body, s) })
	f := p.inFrame(func() {
		for ; hasFilter; hasFilter = p.accept("|") {
			value = p.filter(value)
		}
		body = p.captured(at, closer)
	})
	return func(s *scope) any {
		inner := r.inner(s, f)
		defer inner.end()
		return value(inner)
	}
}

func (p *parser) withTag(at position) statement {
	r := p.r
	var names []string
	var targets []target
	var values []expr
	for more := p.peek().kind != tokenEnd; more; more = p.accept(",") {
		targets = append(targets, p.target(&names))
		p.expect("=")
		values = append(values, p.expression())
	}
	var body block
	f := p.inFrame(func() {
		p.declare(names...)
		body, _ = p.section(at, "endwith")
	})
	return func(s *scope) flow {
		inner := r.inner(s, f)
		defer inner.end()
		r.spend(len(targets))
		for i, to := range targets {
			to(inner, values[i](s))
		}
		return body.run(inner)
	}
}
