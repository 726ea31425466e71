package jinja

import "maps"

// frame is what the parser knows of a scope: for each name in it, whether the first mention assigns.
type frame struct {
	parent   *frame
	assigned map[string]bool
	branches int // the number of open "if" tags
}

func (f *frame) mention(name string, assigns bool) {
	if _, seen := f.assigned[name]; !seen {
		f.assigned[name] = assigns && f.branches == 0
	}
}

// hides tells whether name belongs to the template. Jinja then leaves it undefined until it is
// assigned, even if the context has a variable of that name.
func (f *frame) hides(name string) (hidden bool) {
	for ; f != nil; f = f.parent {
		if assigned, seen := f.assigned[name]; seen {
			hidden = assigned
		}
	}
	return hidden
}

// scope holds the variables of a file, a macro call, a block or one turn of a loop.
type scope struct {
	parent  *scope
	frame   *frame
	vars    map[string]any
	context map[string]any  // what the file was given from outside
	exports map[string]bool // in an imported file, the names that others may use
	ended   bool
}

func (r *renderer) inner(s *scope, f *frame) *scope {
	r.spend(objectSteps)
	return &scope{parent: s, frame: f, context: s.context}
}

func (s *scope) set(name string, value any) {
	if s.vars == nil {
		s.vars = map[string]any{}
	}
	s.vars[name] = value
	if s.exports != nil {
		s.exports[name] = name[0] != '_'
	}
}

func (r *renderer) lookup(s *scope, name string) any {
	for level := s; level != nil; level = level.parent {
		r.spend(1)
		if value, ok := level.vars[name]; ok {
			return r.usable(value)
		}
	}
	if value, ok := s.context[name]; ok && !s.frame.hides(name) {
		return r.usable(value)
	}
	return r.undefined("the variable %s is not defined; set it first, or give it a default", name)
}

// visible returns the context for a file that is included from s.
func (r *renderer) visible(s *scope) map[string]any {
	var all map[string]any
	if s.parent == nil {
		all = maps.Clone(s.context)
	} else {
		all = r.visible(s.parent)
	}
	r.spend(len(all) + len(s.vars))
	maps.Copy(all, s.vars)
	return all
}

// end marks a scope whose variables Jinja has forgotten.
func (s *scope) end() { s.ended = true }
