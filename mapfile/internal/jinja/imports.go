package jinja

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"strings"
)

// module is an imported file.
type module struct {
	top  *scope
	text string
}

func (m *module) export(name string) (any, bool) { return m.top.vars[name], m.top.exports[name] }

// fileName resolves ./ and ../ against the file that holds the tag.
func (r *renderer) fileName(value any) string {
	name := r.text(value)
	if !IsRelative(name) || r.at.name == r.Name {
		return name
	}
	if name = path.Join(path.Dir(r.at.name), name); IsRelative(r.at.name) && !IsRelative(name) {
		return "./" + name
	}
	return name
}

// IsRelative reports whether the name of a file starts from the file that imports it.
func IsRelative(name string) bool {
	return strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../")
}

// load parses a file once. It returns nil for a missing file that is optional.
func (r *renderer) load(name string, optional bool) *parsedFile {
	if file := r.files[name]; file != nil {
		return file
	}
	r.spend(maxSteps / 20_000) // Reading a file is slow, even when it is missing.
	text, err := "", fs.ErrNotExist
	if r.Read != nil {
		text, err = r.Read(name)
	}
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		r.fail("%s: %v", r.at.named("cannot read the file %s", name), err)
	}
	at := r.at
	r.files[name] = r.parse(name, text)
	r.at = at
	return r.files[name]
}

func (p *parser) withContext() bool {
	return !p.accept("without", "context") && p.accept("with", "context")
}

func (p *parser) includeTag(at position) expr {
	r, names, optional := p.r, p.expression(), p.accept("ignore", "missing")
	if p.sees("without", "context") {
		p.here().refuse(`"include without context" is not supported`)
	}
	p.withContext()
	return p.apply(at, names, func(s *scope, value any) any {
		choices, ok := elements(value)
		if !ok || len(choices) == 0 {
			choices = []any{value}
		}
		for i, name := range choices {
			if file := r.load(r.fileName(name), optional || i < len(choices)-1); file != nil {
				return r.captureCall(file.body, &scope{frame: file.frame, context: r.visible(s)})
			}
		}
		return ""
	})
}

// importFile runs a file. Without context that happens only once, as in Jinja.
func (r *renderer) importFile(name string, s *scope, withContext bool) *module {
	if m := r.modules[name]; m != nil && !withContext {
		return m
	}
	file := r.load(name, false)
	m := &module{top: &scope{frame: file.frame, exports: map[string]bool{}}}
	if withContext {
		m.top.context = r.visible(s)
	} else {
		m.top.context = maps.Clone(r.globals())
		for _, name := range []string{"tplfile", "tpldir", "tpldot"} { // Salt changes these as it loads files.
			m.top.context[name] = Refusal(name + ` is not supported in an imported file; import it "with context"`)
		}
	}
	m.text = r.captureCall(file.body, m.top)
	if !withContext {
		r.modules[name] = m
	}
	return m
}

// setImported sets a name that is not passed on to those who import this file.
func (s *scope) setImported(name string, value any) {
	s.set(name, value)
	delete(s.exports, name)
}

// importTag parses import, or with a format such as "_yaml", Salt's import_yaml.
func (p *parser) importTag(at position, format string) statement {
	r, file := p.r, p.expression()
	p.expect("as")
	name, withContext := p.newName(), p.withContext()
	p.declare(name)
	return func(s *scope) flow {
		target := file(s)
		r.at = at
		if m := r.importFile(r.fileName(target), s, withContext); format == "" {
			s.setImported(name, m)
		} else {
			s.set(name, r.invoke(filters["load"+format], m.text, arguments{}))
		}
		return flowOn
	}
}

func (p *parser) fromTag(at position) statement {
	r, file := p.r, p.expression()
	p.expect("import")
	var names, aliases []string
	for more := true; more && !p.sees("with", "context") && !p.sees("without", "context"); more = p.accept(",") {
		name := p.newName()
		if name[0] == '_' {
			at.fail("names that start with _ cannot be imported")
		}
		alias := name
		if p.accept("as") {
			alias = p.newName()
		}
		names, aliases = append(names, name), append(aliases, alias)
	}
	withContext := p.withContext()
	p.declare(aliases...)
	return func(s *scope) flow {
		target := file(s)
		r.at = at
		r.spend(len(names))
		m := r.importFile(r.fileName(target), s, withContext)
		for i, name := range names {
			value, ok := m.export(name)
			if !ok {
				value = r.undefined("the imported file does not define %s", name)
			}
			s.setImported(aliases[i], value)
		}
		return flowOn
	}
}

// loadTag parses Salt's {% load_yaml as name %} and its like.
func (p *parser) loadTag(at position, filter string) statement {
	p.expect("as")
	var names []string
	to, text := p.target(&names), p.filteredBlock(at, "endload", false)
	p.declare(names...)
	return assign(to, p.callBuiltin(at, filters[filter], text, func(*scope) arguments { return arguments{} }))
}
