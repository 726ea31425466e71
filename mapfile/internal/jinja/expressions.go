package jinja

import (
	"strconv"
	"strings"
)

func constant(value any) expr { return func(*scope) any { return value } }

func evalAll(exprs []expr, s *scope) []any {
	values := make([]any, len(exprs))
	for i, e := range exprs {
		values[i] = e(s)
	}
	return values
}

// apply makes the expression that evaluates operand and then does op, blaming at for what fails.
func (p *parser) apply(at position, operand expr, op func(s *scope, value any) any) expr {
	r := p.r
	return func(s *scope) any {
		r.at = at
		r.enter()
		value := operand(s)
		r.at = at
		value = op(s, value)
		r.leave()
		return value
	}
}

func (p *parser) combine(at position, left, right expr, op func(a, b any) any) expr {
	r := p.r
	return p.apply(at, left, func(s *scope, a any) any {
		b := right(s)
		r.at = at
		return op(a, b)
	})
}

func (p *parser) sequence(at position, items []expr, build func([]any) any) expr {
	r := p.r
	return p.apply(at, constant(nil), func(s *scope, _ any) any {
		r.spend(objectSteps + 2*len(items))
		return build(evalAll(items, s))
	})
}

// tuple parses one item, or several with commas between them.
func (p *parser) tuple(item func() expr) expr {
	at := p.here()
	items := []expr{item()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && p.peek().kind != tokenEnd && !p.sees(")") {
		items = append(items, item())
	}
	return p.sequence(at, items, func(values []any) any { return tuple(values) })
}

func (p *parser) expression() expr {
	defer p.nest()()
	r, e := p.r, p.or()
	for at := p.here(); p.accept("if"); at = p.here() {
		then, condition := e, p.or()
		// Even a strict Jinja lets a missing else print as nothing.
		otherwise := constant(undefined{at: at, why: `this "if" is false and has no "else"`, lenient: true})
		if p.accept("else") {
			otherwise = p.expression()
		}
		e = p.apply(at, condition, func(s *scope, value any) any {
			if r.truth(value) {
				return then(s)
			}
			return otherwise(s)
		})
	}
	return e
}

func (p *parser) or() expr  { return p.shortCircuit("or", true, p.and) }
func (p *parser) and() expr { return p.shortCircuit("and", false, p.not) }

func (p *parser) shortCircuit(word string, stopAt bool, operand func() expr) expr {
	r, e := p.r, operand()
	for at := p.here(); p.accept(word); at = p.here() {
		right := operand()
		e = p.apply(at, e, func(s *scope, left any) any {
			if r.truth(left) == stopAt {
				return left
			}
			return right(s)
		})
	}
	return e
}

func (p *parser) not() expr {
	r, at := p.r, p.here()
	if !p.accept("not") {
		return p.comparison()
	}
	defer p.nest()()
	return p.apply(at, p.not(), func(_ *scope, value any) any { return !r.truth(value) })
}

func (p *parser) comparison() expr {
	r, first := p.r, p.sum()
	at := p.here()
	var ops []string
	var operands []expr
	for {
		op := p.acceptAny("==", "!=", "<", "<=", ">", ">=", "in")
		if op == "" && p.accept("not", "in") {
			op = "not in"
		}
		if op == "" {
			break
		}
		ops, operands = append(ops, op), append(operands, p.sum())
	}
	if ops == nil {
		return first
	}
	return p.apply(at, first, func(s *scope, left any) any {
		for i, op := range ops {
			right := operands[i](s)
			if r.at = at; !r.compare(op, left, right) {
				return false
			}
			left = right
		}
		return true
	})
}

func (p *parser) sum() expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() expr   { return p.binary(p.filtered, "**") }

func (p *parser) binary(operand func() expr, ops ...string) expr {
	r, e := p.r, operand()
	for {
		at, op := p.here(), p.acceptAny(ops...)
		if op == "" {
			return e
		}
		e = p.combine(at, e, operand(), func(a, b any) any { return r.arithmetic(op, a, b) })
	}
}

// concat evaluates every operand before it turns any into text, as Jinja does.
func (p *parser) concat() expr {
	r, at, parts := p.r, p.here(), []expr{p.product()}
	for p.accept("~") {
		parts = append(parts, p.product())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return p.sequence(at, parts, func(values []any) any { return r.join(values, "") })
}

func (p *parser) filtered() expr {
	e := p.unary()
	for {
		switch {
		case p.accept("|"):
			e = p.filter(e)
		case p.accept("is"):
			e = p.test(e)
		case p.sees("("):
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) unary() expr {
	r, at, op := p.r, p.here(), p.acceptAny("-", "+")
	if op == "" {
		return p.postfix(p.primary())
	}
	defer p.nest()()
	return p.apply(at, p.unary(), func(_ *scope, value any) any { return r.signed(op, value) })
}

var constants = map[string]any{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil}

func (p *parser) primary() expr {
	r, at := p.r, p.here()
	switch t := p.peek(); {
	case t.kind == tokenName:
		return p.variable()
	case t.kind == tokenNumber:
		return constant(p.number())
	case t.kind == tokenString:
		var text strings.Builder
		for p.peek().kind == tokenString {
			text.WriteString(p.next().text)
		}
		return constant(text.String())
	case p.accept("(", ")"):
		return constant(tuple{})
	case p.accept("("):
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	}
	var items []expr
	if p.accept("[") {
		p.commaList("]", func() { items = append(items, p.expression()) })
		return p.sequence(at, items, func(values []any) any { return &list{values} })
	}
	if !p.accept("{") {
		at.fail("expected a value here")
	}
	p.commaList("}", func() {
		key := p.expression()
		p.expect(":")
		items = append(items, key, p.expression())
	})
	return p.sequence(at, items, func(values []any) any { return r.dictOf(values) })
}

func (p *parser) variable() expr {
	r, at, name := p.r, p.here(), p.next().text
	if value, ok := constants[name]; ok {
		return constant(value)
	}
	p.frame.mention(name, false)
	p.mentions[name]++
	return func(s *scope) any {
		r.at = at
		return r.lookup(s, name)
	}
}

func (p *parser) number() any {
	at, text := p.here(), strings.ReplaceAll(p.next().text, "_", "")
	if floatSyntax.MatchString(text) {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	} else if n, err := strconv.ParseInt(text, 0, 0); err == nil {
		return int(n)
	}
	at.refuse(tooLarge)
	return nil
}

func (p *parser) postfix(e expr) expr {
	r := p.r
	for {
		switch at := p.here(); {
		case p.accept("."):
			if p.peek().kind == tokenNumber {
				e = p.combine(at, e, constant(p.number()), r.item)
				continue
			}
			name := p.identifier()
			e = p.apply(at, e, func(_ *scope, value any) any { return r.attribute(value, name) })
		case p.accept("["):
			e = p.subscript(at, e)
			p.expect("]")
		case p.sees("("):
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) subscript(at position, e expr) expr {
	r, bounds := p.r, []expr{constant(nil), constant(nil), constant(nil)}
	if !p.sees(":") {
		before := len(p.tokens)
		if bounds[0] = p.expression(); !p.sees(":") {
			if before-len(p.tokens) == 1 {
				return p.combine(at, e, bounds[0], r.item)
			}
			// A computed key may come straight from a secret, so no message shows it.
			return p.combine(at, e, bounds[0], func(owner, key any) any {
				value := r.item(owner, key)
				if is[undefined](value) {
					return r.undefined(noSuchKey, "")
				}
				return value
			})
		}
	}
	for i := 1; i < len(bounds) && p.accept(":"); i++ {
		if !p.sees(":") && !p.sees("]") {
			bounds[i] = p.expression()
		}
	}
	return p.apply(at, e, func(s *scope, value any) any {
		b := evalAll(bounds, s)
		r.at = at
		return r.slice(value, b[0], b[1], b[2])
	})
}
