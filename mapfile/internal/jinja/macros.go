package jinja

import "slices"

type macro struct {
	r        *renderer
	params   []string
	defaults []expr // nil where there is none
	body     block
	frame    *frame
	uses     map[string]bool // which of caller, varargs and kwargs the body reads
}

func (p *parser) macroTag(at position) statement {
	name, m := p.newName(), &macro{r: p.r}
	p.declare(name)
	m.frame = p.inFrame(func() {
		p.expect("(")
		p.signature(m)
		p.macroBody(m, at, "endmacro")
	})
	return func(s *scope) flow {
		s.set(name, m.closure(s))
		return flowOn
	}
}

func (p *parser) signature(m *macro) {
	p.commaList(")", func() {
		at, name := p.here(), p.newName()
		if p.r.spend(len(m.params)); slices.Contains(m.params, name) {
			at.fail("this parameter is named twice")
		}
		var fallback expr
		if p.accept("=") {
			fallback = p.expression()
		} else if n := len(m.defaults); n > 0 && m.defaults[n-1] != nil {
			at.fail("parameters without a default must come first")
		}
		p.declare(name)
		m.params, m.defaults = append(m.params, name), append(m.defaults, fallback)
	})
}

func (p *parser) macroBody(m *macro, at position, closer string) {
	before := map[string]int{}
	for _, name := range []string{"caller", "varargs", "kwargs"} {
		before[name] = p.mentions[name]
	}
	m.body, m.uses = p.captured(at, closer), map[string]bool{}
	for name, count := range before {
		m.uses[name] = p.mentions[name] > count
	}
}

// callTag parses {% call(params) macro(arguments) %}, whose body the macro gets as caller.
func (p *parser) callTag(at position) expr {
	r, m := p.r, &macro{r: p.r}
	m.frame = p.inFrame(func() {
		if p.accept("(") {
			p.signature(m)
		}
	})
	callee := p.primary()
	for p.accept(".") {
		name := p.identifier()
		callee = p.apply(at, callee, func(_ *scope, owner any) any { return r.attribute(owner, name) })
	}
	if !p.sees("(") {
		p.expect("(")
	}
	args := p.arguments()
	p.frame = m.frame
	p.macroBody(m, at, "endcall")
	p.frame = m.frame.parent
	result := p.callWith(at, callee, func(s *scope) arguments {
		given := args(s)
		r.addNamed(&given, "caller", m.closure(s))
		return given
	})
	return p.apply(at, result, func(_ *scope, text any) any { return r.text(text) })
}

func (m *macro) closure(home *scope) function {
	r := m.r
	r.spend(4 * objectSteps) // It keeps its scope alive.
	return func(args arguments) any {
		for s := home; s != nil; s = s.parent {
			if s.ended {
				r.fail("this macro is called after the end of the block that defines it")
			}
		}
		s, at := r.inner(home, m.frame), r.at
		for _, i := range m.bind(s, args) {
			s.set(m.params[i], m.defaults[i](s))
		}
		r.at = at
		return r.captureCall(m.body, s)
	}
}

// bind sets the parameters in s, and returns the indexes of those that need their default.
func (m *macro) bind(s *scope, args arguments) (defaulted []int) {
	r := m.r
	take := func(name string) (any, bool) {
		value, given := r.remove(args.named, name)
		if !given {
			value = r.undefined("this call leaves out the argument %s, which the macro uses", name)
		}
		return value, given
	}
	r.spend(objectSteps + 2*len(m.params))
	for i, name := range m.params {
		if i < len(args.positional) {
			s.set(name, args.positional[i])
			continue
		}
		value, given := take(name)
		if s.set(name, value); !given && m.defaults[i] != nil {
			defaulted = append(defaulted, i)
		}
	}
	if m.uses["caller"] {
		caller, _ := take("caller")
		s.set("caller", caller)
	}
	extra := args.positional[min(len(m.params), len(args.positional)):]
	if len(extra) > 0 && !m.uses["varargs"] || args.named.size() > 0 && !m.uses["kwargs"] {
		r.fail("this call has an argument that the macro does not take, or has one twice")
	}
	if m.uses["varargs"] {
		s.set("varargs", tuple(extra))
	}
	if m.uses["kwargs"] {
		s.set("kwargs", r.copyDict(args.named))
	}
	return defaulted
}
