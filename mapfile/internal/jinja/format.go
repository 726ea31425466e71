package jinja

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	percentSyntax = regexp.MustCompile(`^%(\([^()]*\))?([-+ 0]*)(\d{0,9})(\.\d{1,3})?([srdixXobf%])`)
	fieldSyntax   = regexp.MustCompile(`^\{(\w*)(![rs])?(?::([^{}]*))?\}`)
	specSyntax    = regexp.MustCompile(`^(?:(.)?([<>^=]))?([-+ ]?)(0?)(\d{0,9})(\.\d{1,3})?([sdxXobf]?)$`)
)

// layout is one field of either kind of format string.
type layout struct{ fill, align, sign, width, precision, verb string }

// atoi reads digits that a pattern has already checked. Nothing is 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(digits, "."))
	return n
}

// substitute copies format, and lets field replace what starts with one of marks.
func (r *renderer) substitute(format, marks string, field func(rest string) (text string, used int)) string {
	var b strings.Builder
	for {
		i := strings.IndexAny(format, marks)
		if i < 0 {
			r.write(&b, format)
			return b.String()
		}
		text, used := field(format[i:])
		r.spend(objectSteps + used)
		r.write(&b, format[:i], text)
		format = format[i+used:]
	}
}

// percent is Python's format % operand.
func (r *renderer) percent(format string, operand any) string {
	values, ok := operand.(tuple)
	if !ok {
		values = tuple{operand}
	}
	text := r.substitute(format, "%", func(rest string) (string, int) {
		m := percentSyntax.FindStringSubmatch(rest)
		if m == nil || m[5] == "b" || m[5] == "%" && m[0] != "%%" {
			r.refuse("this format is broken or unsupported; use %%s, %%r, %%d, %%x, %%o, %%f or %%%%")
		}
		var value any
		switch {
		case m[5] == "%":
			return "%", 2
		case m[1] != "":
			value, values = r.mustGet(r.dict(operand), m[1][1:len(m[1])-1]), nil
		case len(values) == 0:
			r.fail("the format has more fields than there are values")
		default:
			value, values = values[0], values[1:]
		}
		return r.percentField(value, m[2], layout{fill: " ", align: ">", width: m[3], precision: m[4], verb: m[5]}), len(m[0])
	})
	if len(values) > 0 && !is[*dict](operand) {
		r.fail("the format has fewer fields than there are values")
	}
	return text
}

func (r *renderer) mustGet(d *dict, key any) any {
	value, found := r.get(d, key)
	if !found {
		r.fail("a key that is needed here does not exist")
	}
	return value
}

func (r *renderer) percentField(value any, flags string, l layout) string {
	switch l.verb {
	case "s":
		value = r.str(value)
	case "r":
		value = r.repr(value)
	case "d", "i":
		value, l.verb = r.truncate(value), "d"
	}
	if strings.Contains(flags, "-") {
		l.align = "<"
	}
	if l.verb == "s" || l.verb == "r" {
		return r.layText(r.text(value), l)
	}
	if strings.Contains(flags, "0") && l.align == ">" {
		l.fill, l.align = "0", "="
	}
	for _, sign := range []string{" ", "+"} {
		if strings.Contains(flags, sign) {
			l.sign = sign
		}
	}
	return r.layNumber(value, l)
}

// formatMethod is Python's str.format.
func formatMethod(c *call) any {
	automatic, manual := 0, false
	return c.substitute(c.text(c.value), "{}", func(rest string) (string, int) {
		if strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "}}") {
			return rest[:1], 2
		}
		m := fieldSyntax.FindStringSubmatch(rest)
		if m == nil {
			c.refuse("this format is broken or unsupported; use {}, {0} or {name}, with an optional :spec")
		}
		var value any
		if strings.Trim(m[1], "0123456789") != "" {
			value = c.mustGet(c.named, m[1])
		} else {
			i := atoi(m[1])
			if manual = manual || m[1] != ""; m[1] == "" {
				i, automatic = automatic, automatic+1
			}
			if manual && automatic > 0 || i >= len(c.positional) {
				c.fail("the format has more fields than there are values, or mixes {} with {0}")
			}
			value = c.positional[i]
		}
		switch m[2] {
		case "!s":
			value = c.str(value)
		case "!r":
			value = c.repr(value)
		}
		return c.formatField(value, m[3]), len(m[0])
	})
}

func (r *renderer) formatField(value any, spec string) string {
	if spec == "" {
		return r.str(value)
	}
	if m := specSyntax.FindStringSubmatch(spec); m != nil {
		l := layout{fill: cmp.Or(m[1], m[4], " "), align: m[2], sign: strings.Trim(m[3], "-"), width: m[5], precision: m[6], verb: m[7]}
		if is[string](value) && m[3] == "" && l.align != "=" && (l.verb == "" || l.verb == "s") {
			l.align = cmp.Or(l.align, "<")
			return r.layText(r.text(value), l)
		}
		if m[4] != "" {
			l.align = cmp.Or(l.align, "=")
		}
		if l.verb == "f" || l.verb != "s" && l.precision == "" {
			l.verb = cmp.Or(l.verb, "d")
			return r.layNumber(value, l)
		}
	}
	r.refuse("this format specification is unsupported, or does not suit %s", r.describe(value))
	return ""
}

func (r *renderer) layText(text string, l layout) string {
	if l.precision != "" {
		text = r.text(r.slice(text, nil, atoi(l.precision), nil))
	}
	return r.pad("", text, l.fill, l.align, atoi(l.width))
}

func (r *renderer) layNumber(value any, l layout) string {
	var digits string
	if l.verb == "f" {
		digits = strconv.FormatFloat(r.float(value), 'f', atoi(cmp.Or(l.precision, "6")), 64)
	} else {
		base := map[string]int{"d": 10, "x": 16, "X": 16, "o": 8, "b": 2}[l.verb]
		digits = strconv.FormatInt(int64(r.integer(value)), base)
	}
	digits, negative := strings.CutPrefix(digits, "-")
	if negative {
		l.sign = "-"
	}
	if l.verb == "X" {
		digits = strings.ToUpper(digits)
	}
	return r.pad(l.sign, r.pad("", digits, "0", ">", atoi(l.precision)), l.fill, l.align, atoi(l.width))
}

// pad widens sign+text. align is one of Python's <, >, ^ and =, the last of which pads after the sign.
func (r *renderer) pad(sign, text, fill, align string, width int) string {
	room := max(width, 0) - len(sign) - utf8.RuneCountInString(text)
	switch align {
	case "<":
		return sign + text + r.repeat(fill, room)
	case "^":
		return r.repeat(fill, room/2) + sign + text + r.repeat(fill, room-room/2)
	case "=":
		return sign + r.repeat(fill, room) + text
	}
	return r.repeat(fill, room) + sign + text
}
