package jinja

import (
	"slices"
	"strings"
)

// arguments are the evaluated arguments of a call. named is nil if there are none by name.
type arguments struct {
	positional []any
	named      *dict
}

// function is anything that a template can call.
type function func(arguments) any

// builtin is a filter, test, method or global function.
type builtin struct {
	// params names the parameters; "?" marks an optional one. They cannot be passed by name after a
	// leading "/", and "*" takes whatever is given.
	params string
	run    func(*call) any
}

// call is a builtin at work on value.
type call struct {
	*renderer
	value any
	arguments
}

// omitted stands for an optional argument that was not given.
type omitted struct{}

func (r *renderer) invoke(b builtin, value any, args arguments) any {
	r.spendCall(value, args)
	if v, ok := value.(unsetVariable); ok && b.params != defaultParams {
		r.misuse(v)
	}
	if b.params != "*" {
		params, positionalOnly := strings.CutPrefix(b.params, "/")
		if positionalOnly && args.named != nil {
			r.fail("this call takes no arguments by name")
		}
		args = arguments{positional: r.bind(strings.Fields(params), args)}
	}
	return b.run(&call{r, r.usable(value), args})
}

// bind puts the arguments in the order of params.
func (r *renderer) bind(params []string, args arguments) []any {
	values, used := slices.Clone(args.positional), 0
	for _, param := range params[min(len(values), len(params)):] {
		name, optional := strings.CutSuffix(param, "?")
		value, given := r.get(args.named, name)
		switch {
		case given:
			used++
		case optional:
			value = omitted{}
		default:
			r.fail("this call needs its argument %q", name)
		}
		values = append(values, value)
	}
	if len(values) > len(params) || used < args.named.size() {
		r.refuse("this call has an extra, repeated or unsupported argument; it takes (%s)", strings.Join(params, ", "))
	}
	return values
}

// arg returns argument i, or fallback if it was omitted.
func (c *call) arg(i int, fallback any) any {
	if value := c.positional[i]; value != (omitted{}) {
		return value
	}
	return fallback
}

func (c *call) textArg(i int, fallback string) string { return c.text(c.arg(i, fallback)) }
func (c *call) intArg(i, fallback int) int            { return c.integer(c.arg(i, fallback)) }
func (c *call) flag(i int) bool                       { return c.truth(c.arg(i, false)) }

// arguments parses the arguments of a call, if a bracket comes next.
func (p *parser) arguments() func(*scope) arguments {
	type argument struct {
		kind, name string
		value      expr
	}
	r, at, parsed := p.r, p.here(), []argument(nil)
	if p.accept("(") {
		order := []string{"", "*", "=", "**"}
		p.commaList(")", func() {
			start, arg := p.here(), argument{kind: p.acceptAny("*", "**")}
			if arg.kind == "" && p.peek().kind == tokenName && p.sees(p.peek().text, "=") {
				arg.name, arg.kind = p.next().text, p.next().text
			}
			i := slices.Index(order, arg.kind)
			if i < 0 {
				start.fail("arguments go in this order: plain ones, *list, name=value, **dict")
			}
			if strings.HasPrefix(arg.kind, "*") { // allowed only once
				i++
			}
			order, arg.value = order[i:], p.expression()
			parsed = append(parsed, arg)
		})
	}
	return func(s *scope) (args arguments) {
		r.spend(len(parsed))
		for _, arg := range parsed {
			value := arg.value(s)
			switch r.at = at; arg.kind {
			case "":
				args.positional = append(args.positional, value)
			case "*":
				args.positional = append(args.positional, r.items(value)...)
			case "=":
				r.addNamed(&args, arg.name, value)
			default:
				for _, e := range r.dict(value).entries {
					r.addNamed(&args, r.text(e.key), e.value)
				}
			}
		}
		return args
	}
}

func (r *renderer) addNamed(args *arguments, name string, value any) {
	if _, repeated := r.get(args.named, name); repeated {
		r.fail("this call has the same argument twice")
	}
	if args.named == nil {
		args.named = r.newDict()
	}
	r.put(args.named, name, value)
}

func (p *parser) call(callee expr) expr { return p.callWith(p.here(), callee, p.arguments()) }

func (p *parser) callWith(at position, callee expr, args func(*scope) arguments) expr {
	r := p.r
	return p.apply(at, callee, func(s *scope, value any) any {
		f, ok := value.(function)
		if !ok {
			return r.wrongType("a macro, function or method", value)
		}
		given := args(s)
		r.at = at
		return f(given)
	})
}

func (p *parser) callBuiltin(at position, b builtin, operand expr, args func(*scope) arguments) expr {
	r := p.r
	return p.apply(at, operand, func(s *scope, value any) any {
		given := args(s)
		r.at = at
		return r.invoke(b, value, given)
	})
}

func (p *parser) filter(operand expr) expr {
	at := p.here()
	return p.callBuiltin(at, findBuiltin(at, "filter", filters, p.identifier()), operand, p.arguments())
}

func (p *parser) test(operand expr) expr {
	negated, at := p.accept("not"), p.here()
	test := findBuiltin(at, "test", tests, p.identifier())
	var args func(*scope) arguments
	if t := p.peek(); t.kind == tokenString || t.kind == tokenNumber || p.sees("[") || p.sees("{") ||
		t.kind == tokenName && !slices.Contains([]string{"else", "or", "and"}, t.text) {
		only := p.postfix(p.primary())
		args = func(s *scope) arguments { return arguments{positional: []any{only(s)}} }
	} else {
		args = p.arguments()
	}
	return p.apply(at, p.callBuiltin(at, test, operand, args), func(_ *scope, passed any) any { return passed != negated })
}

func findBuiltin(at position, kind string, table map[string]builtin, name string) builtin {
	b, ok := table[name]
	if !ok {
		refuseName(at, kind, name)
	}
	return b
}

// bound makes a function of a builtin and the value it works on.
func (r *renderer) bound(b builtin, value any) function {
	return func(args arguments) any { return r.invoke(b, value, args) }
}

// plainArgs returns the arguments of a builtin that takes any number from least up, but none by name.
func (c *call) plainArgs(least int) []any {
	if c.named != nil || len(c.positional) < least {
		c.fail("this call takes %d or more arguments, and none by name", least)
	}
	return c.positional
}
