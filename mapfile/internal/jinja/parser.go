package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"
)

type (
	expr      func(*scope) any
	statement func(*scope) flow
	block     []statement
	flow      int
)

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

func (b block) run(s *scope) flow {
	for _, run := range b {
		if f := run(s); f != flowOn {
			return f
		}
	}
	return flowOn
}

type parsedFile struct {
	body  block
	frame *frame
}

type parser struct {
	r *renderer
	*source
	tokens   []token
	frame    *frame
	nesting  int
	inLoop   bool           // break and continue are allowed
	mentions map[string]int // how often each name has been read so far
}

func (r *renderer) parse(name, text string) *parsedFile {
	src := &source{name: name, text: unixLines(text)}
	if !r.KeepTrailingNewline {
		src.text = strings.TrimSuffix(src.text, "\n")
	}
	r.at = position{src, 0}
	r.spendText(len(text))
	if !utf8.ValidString(text) {
		r.fail("the template is not UTF-8 text")
	}
	p := &parser{r: r, source: src, tokens: r.lex(src), mentions: map[string]int{}}
	file := &parsedFile{}
	file.frame = p.inFrame(func() { file.body, _ = p.body(r.at) })
	src.parsed = true
	return file
}

func (p *parser) inFrame(parse func()) *frame {
	f := &frame{parent: p.frame, assigned: map[string]bool{}}
	p.frame = f
	parse()
	p.frame = f.parent
	return f
}

func (p *parser) peek() token    { return p.tokens[0] }
func (p *parser) here() position { return position{p.source, p.peek().offset} }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees tells whether these names or operators come next.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if t := p.tokens[i]; t.text != word || t.kind != tokenName && t.kind != tokenOperator {
			return false
		}
	}
	return true
}

func (p *parser) accept(words ...string) bool {
	found := p.sees(words...)
	if found {
		p.tokens = p.tokens[len(words):]
	}
	return found
}

// acceptAny takes the next token if it is one of words, and returns it, or else "".
func (p *parser) acceptAny(words ...string) string {
	for _, word := range words {
		if p.accept(word) {
			return word
		}
	}
	return ""
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.here().fail("expected %q here", word)
	}
}

func (p *parser) expectKind(kind tokenKind, what string) string {
	if p.peek().kind != kind {
		p.here().fail("expected %s here", what)
	}
	return p.next().text
}

func (p *parser) identifier() string { return p.expectKind(tokenName, "a name") }
func (p *parser) endTag()            { p.expectKind(tokenEnd, "the end of the tag") }

// commaList parses items up to and including closer.
func (p *parser) commaList(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.sees(closer) && !p.accept(",") {
			p.here().fail("expected a comma or %q here", closer)
		}
	}
}

// nest counts a level of nesting until the function it returns is called.
func (p *parser) nest() func() {
	if p.nesting++; p.nesting > maxNesting {
		p.here().fail("tags and brackets are nested more than %d deep", maxNesting)
	}
	return func() { p.nesting-- }
}

// body parses up to and including the name of one of the closing tags, or with none, the whole file.
func (p *parser) body(opened position, closers ...string) (body block, closer string) {
	defer p.nest()()
	r := p.r
	for {
		at := p.here()
		var run statement
		switch t := p.next(); t.kind {
		case tokenText:
			run = func(*scope) flow { r.emit(t.text, t.line, true); return flowOn }
		case tokenPrint:
			run = p.print(p.tuple(p.expression), t.line)
			p.endTag()
		case tokenTag:
			if closer = p.acceptAny(closers...); closer != "" {
				return slices.Clip(body), closer
			}
			run = p.statement(at, t.line)
			p.endTag()
		default:
			if len(closers) > 0 {
				opened.fail("this tag has no %s", closers[0])
			}
			return body, ""
		}
		body = append(body, func(s *scope) flow {
			r.at = at
			r.spend(1)
			return run(s)
		})
	}
}

// section parses the end of an opening tag and the body after it.
func (p *parser) section(opened position, closers ...string) (block, string) {
	p.accept(":")
	p.endTag()
	return p.body(opened, closers...)
}

// captured parses a section whose text becomes a value, which break and continue may not leave.
func (p *parser) captured(opened position, closer string) block {
	inLoop := p.inLoop
	p.inLoop = false
	body, _ := p.section(opened, closer)
	p.inLoop = inLoop
	return body
}

func (p *parser) print(value expr, line int) statement {
	r := p.r
	return func(s *scope) flow {
		r.emit(r.str(value(s)), line, false)
		return flowOn
	}
}
