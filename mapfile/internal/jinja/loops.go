package jinja

type forLoop struct {
	r                           *renderer
	at                          position
	to                          target
	items, condition            expr
	body, otherwise             block
	frame, testFrame, elseFrame *frame
	usesLoop                    bool
}

func (p *parser) forTag(at position) statement {
	var names []string
	f := &forLoop{r: p.r, at: at, to: p.target(&names)}
	p.expect("in")
	f.items = p.tuple(p.or)
	if p.accept("if") {
		f.testFrame = p.inFrame(func() { f.condition = p.expression() })
	}
	if p.sees("recursive") {
		p.here().refuse("recursive loops are not supported; use a macro")
	}
	closer, inLoop, mentions := "", p.inLoop, p.mentions["loop"]
	f.frame = p.inFrame(func() {
		p.declare(names...)
		p.inLoop = true
		f.body, closer = p.section(at, "endfor", "else")
		p.inLoop = inLoop
	})
	f.usesLoop = p.mentions["loop"] > mentions
	if closer == "else" {
		f.elseFrame = p.inFrame(func() { f.otherwise, _ = p.section(at, "endfor") })
	}
	return f.run
}

func (f *forLoop) run(s *scope) flow {
	r, items := f.r, f.items(s)
	r.at = f.at
	state := &loop{source: r.iterate(items), items: items, index: -1}
	if f.condition != nil {
		state.items, state.source = nil, keep(state.source, func(item any) bool {
			inner := r.inner(s, f.testFrame)
			f.to(inner, item)
			return r.truth(f.condition(inner))
		})
	}
	completed := false // Jinja runs "else" unless some turn reached the end of the body.
	for r.at = f.at; state.advance(); r.at = f.at {
		inner := r.inner(s, f.frame)
		f.to(inner, state.current)
		if f.usesLoop {
			inner.set("loop", state)
		}
		result := f.body.run(inner)
		inner.end()
		if result == flowBreak {
			break
		}
		completed = completed || result == flowOn
	}
	if completed || f.elseFrame == nil {
		return flowOn
	}
	inner := r.inner(s, f.elseFrame)
	defer inner.end()
	return f.otherwise.run(inner)
}

// loop is the "loop" variable. It reads ahead only when asked, since the body may change what the
// loop's condition sees.
type loop struct {
	source            iterator
	items             any
	ahead             []any
	previous, current any
	index, length     int
	lastChanged       any
}

func (l *loop) hasNext() bool {
	if len(l.ahead) == 0 {
		if item, ok := l.source(); ok {
			l.ahead = append(l.ahead, item)
		}
	}
	return len(l.ahead) > 0
}

func (l *loop) advance() bool {
	if !l.hasNext() {
		return false
	}
	l.previous, l.current, l.ahead = l.current, l.ahead[0], l.ahead[1:]
	l.index++
	return true
}

func (r *renderer) loopLength(l *loop) int {
	if l.length > 0 {
		return l.length
	}
	if size, ok := r.size(l.items); ok {
		l.length = size
	} else {
		l.ahead = append(l.ahead, collect(l.source)...)
		l.length = l.index + 1 + len(l.ahead)
	}
	return l.length
}

func (r *renderer) loopAttribute(l *loop, name string) (any, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "revindex":
		return r.loopLength(l) - l.index, true
	case "revindex0":
		return r.loopLength(l) - l.index - 1, true
	case "length":
		return r.loopLength(l), true
	case "first":
		return l.index == 0, true
	case "last":
		return !l.hasNext(), true
	case "depth":
		return 1, true
	case "depth0":
		return 0, true
	case "previtem":
		return l.previous, l.index > 0
	case "nextitem":
		if l.hasNext() {
			return l.ahead[0], true
		}
	case "cycle":
		return r.bound(builtin{"*", func(c *call) any {
			values := c.plainArgs(1)
			return values[l.index%len(values)]
		}}, nil), true
	case "changed":
		return r.bound(builtin{"*", func(c *call) any {
			before := l.lastChanged
			l.lastChanged = tuple(c.plainArgs(0))
			return !c.equal(before, l.lastChanged)
		}}, nil), true
	}
	return nil, false
}
