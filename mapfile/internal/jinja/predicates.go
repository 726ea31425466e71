package jinja

import "strings"

var tests = map[string]builtin{
	"defined":   kind(func(v any) bool { return !is[undefined](v) }),
	"undefined": kind(is[undefined]),
	"none":      kind(func(v any) bool { return v == nil }),
	"true":      kind(func(v any) bool { return v == true }),
	"false":     kind(func(v any) bool { return v == false }),
	"boolean":   kind(is[bool]),
	"integer":   kind(is[int]),
	"float":     kind(is[float64]),
	"number":    kind(isNumber),
	"string":    kind(isText),
	"mapping":   kind(is[*dict]),
	"list":      kind(is[*list]),
	"sequence":  kind(func(v any) bool { return isText(v) || isContainer(v) || is[numbers](v) || isLenient(v) }),
	"iterable": {"", func(c *call) any {
		_, sized := c.size(c.value)
		return sized || is[*generator](c.value) || is[*loop](c.value)
	}},
	"lower":       onString(textMethods["islower"]),
	"upper":       onString(textMethods["isupper"]),
	"odd":         {"", func(c *call) any { return c.equal(c.numeric("%", c.value, 2), 1) }},
	"even":        {"", func(c *call) any { return c.equal(c.numeric("%", c.value, 2), 0) }},
	"divisibleby": {"num", func(c *call) any { return c.equal(c.numeric("%", c.value, c.arg(0, nil)), 0) }},
	"sameas": {"other", func(c *call) any {
		other := c.arg(0, nil)
		if other != nil && !is[bool](other) {
			c.refuse("sameas is supported only with true, false and none; use ==")
		}
		return c.value == other
	}},
	"match": {"rgx ignorecase? multiline?", func(c *call) any { return c.search(true) != nil }},
}

func init() {
	for _, names := range []string{"== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge", "in"} {
		op, _, _ := strings.Cut(names, " ")
		for name := range strings.FieldsSeq(names) {
			tests[name] = builtin{"/other", func(c *call) any { return c.compare(op, c.value, c.arg(0, nil)) }}
		}
	}
}

// kind makes a test of a value's type.
func kind(has func(any) bool) builtin {
	return builtin{"", func(c *call) any {
		if is[*bag](c.value) || is[saltFunctions](c.value) { // These stand for more than one Python type.
			c.wrongType("a plain value", c.value)
		}
		return has(c.value)
	}}
}

func isLenient(value any) bool {
	u, ok := value.(undefined)
	return ok && u.lenient
}
