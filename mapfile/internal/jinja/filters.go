package jinja

import (
	"errors"
	"maps"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// filters is filled by init because map looks filters up while it runs.
var filters = map[string]builtin{}

func init() {
	for _, table := range []map[string]builtin{scalarFilters, sequenceFilters, saltFilters, addressFilters, dictFilters} {
		maps.Copy(filters, table)
	}
	filters["d"], filters["count"], filters["str_to_num"] = filters["default"], filters["length"], filters["to_num"]
}

const defaultParams = "default_value? boolean?"

var scalarFilters = map[string]builtin{
	"default": {defaultParams, func(c *call) any {
		if is[undefined](c.value) || c.flag(1) && !c.truth(c.value) {
			return c.arg(0, "")
		}
		return c.value
	}},
	"string":     onText(builtin{"", func(c *call) any { return c.value }}),
	"safe":       {"", func(c *call) any { return markup(c.str(c.value)) }},
	"upper":      onText(textMethods["upper"]),
	"lower":      onText(textMethods["lower"]),
	"capitalize": onText(textMethods["capitalize"]),
	"title":      onString(recase(func(s string) string { return titleWord.ReplaceAllStringFunc(s, capitalize) })),
	"trim":       onText(builtin{"chars?", func(c *call) any { return strip(c, strings.TrimFunc) }}),
	"center":     onText(builtin{"width?", func(c *call) any { return c.justify("^", c.intArg(0, 80), " ") }}),
	"truncate":   {"length? killwords? end? leeway?", truncateText},
	"urlencode":  {"", urlencode},
	"indent":     {"width? first? blank?", indent},
	"replace": onString(builtin{"old new count?", func(c *call) any {
		return c.replace(c.str(c.arg(0, nil)), c.str(c.arg(1, nil)), c.intArg(2, -1))
	}}),
	"format": {"*", func(c *call) any {
		if is[markup](c.value) {
			c.wrongType("text", c.value)
		}
		if c.named != nil && len(c.positional) == 0 {
			return c.percent(c.str(c.value), c.named)
		}
		return c.percent(c.str(c.value), tuple(c.plainArgs(0)))
	}},
	"int":   {"default? base?", toInt},
	"float": {"default?", toFloat},
	"round": {"precision? method?", round},
	"abs": {"", func(c *call) any {
		if f, ok := c.value.(float64); ok {
			return math.Abs(f)
		}
		return max(c.integer(c.value), c.multiply(c.integer(c.value), -1))
	}},
}

// onString makes a filter that turns its value into text first.
func onString(b builtin) builtin {
	return builtin{b.params, func(c *call) any {
		c.value = c.str(c.value)
		return b.run(c)
	}}
}

// onText is onString for the filters that keep markup as markup.
func onText(b builtin) builtin {
	return builtin{b.params, func(c *call) any {
		model := c.value
		return likeText(model, c.text(onString(b).run(c)))
	}}
}

func likeText(model any, text string) any {
	if is[markup](model) {
		return markup(text)
	}
	return text
}

func indent(c *call) any {
	prefix, ok := c.arg(0, nil).(string)
	if !ok {
		prefix = c.repeat(" ", c.intArg(0, 4))
	}
	var b strings.Builder
	for i, line := range splitLines(c.anyText(c.value) + "\n") {
		if i > 0 {
			c.write(&b, "\n")
		}
		if i == 0 && c.flag(1) || i > 0 && (line != "" || c.flag(2)) {
			c.write(&b, prefix)
		}
		c.write(&b, line)
	}
	return likeText(c.value, b.String())
}

func truncateText(c *call) any {
	chars, length, end := []rune(c.text(c.value)), c.intArg(0, 255), c.textArg(2, "...")
	room, leeway := length-utf8.RuneCountInString(end), c.intArg(3, 5)
	if length < 0 || room < 0 || leeway < 0 {
		c.fail("truncate needs a length that has room for its end, and no negative leeway")
	}
	if len(chars)-leeway <= length {
		return c.value
	}
	text := string(chars[:room])
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !c.flag(1) {
		text = text[:space]
	}
	return text + end
}

func urlencode(c *call) any {
	if c.value == nil || isText(c.value) || isNumber(c.value) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.str(c.value)))
	}
	if d, ok := c.value.(*dict); ok {
		c.value = view{d, "items"}
	}
	return c.join(collect(transform(c.iterate(c.value), func(item any) any {
		pair := c.items(item)
		if len(pair) != 2 {
			c.fail("expected text, a dict, or pairs of a key and a value")
		}
		return url.QueryEscape(c.str(pair[0])) + "=" + url.QueryEscape(c.str(pair[1]))
	})), "&")
}

var (
	wholeText   = regexp.MustCompile(`^[-+]?[[:alnum:]]+(_[[:alnum:]]+)*$`)
	decimalText = regexp.MustCompile(`^(?i)[-+]?(inf|infinity|nan|(\d+(_\d+)*\.?|(\d+(_\d+)*)?\.\d+(_\d+)*)(e[-+]?\d+(_\d+)*)?)$`)
)

func (r *renderer) numberText(text string) string { return strings.TrimSpace(r.ascii(text)) }

// parseInt is Python's int(text, base).
func (r *renderer) parseInt(text string, base int) (int, bool) {
	prefix, known := map[int]string{2: "0b", 8: "0o", 10: "", 16: "0x"}[base]
	if !known {
		r.refuse("only the bases 2, 8, 10 and 16 are supported")
	}
	if text = strings.ToLower(r.numberText(text)); !wholeText.MatchString(text) {
		return 0, false
	}
	sign := leadingSign(text)
	digits := strings.ReplaceAll(strings.TrimPrefix(text[len(sign):], prefix), "_", "")
	n, err := strconv.ParseInt(sign+digits, base, 0)
	if errors.Is(err, strconv.ErrRange) {
		r.refuse(tooLarge)
	}
	return int(n), err == nil
}

// parseFloat is Python's float(text).
func (r *renderer) parseFloat(text string) (float64, bool) {
	if text = r.numberText(text); !decimalText.MatchString(text) {
		return 0, false
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		r.refuse(tooLarge)
	}
	return r.finite(f), true
}

func toInt(c *call) any {
	if isText(c.value) {
		if n, ok := c.parseInt(c.anyText(c.value), c.intArg(1, 10)); ok {
			return n
		}
		if f, ok := c.parseFloat(c.anyText(c.value)); ok {
			return c.truncate(f)
		}
	}
	if isNumber(c.defined(c.value)) {
		return c.truncate(c.value)
	}
	return c.arg(0, 0)
}

func toFloat(c *call) any {
	if isText(c.value) {
		if f, ok := c.parseFloat(c.anyText(c.value)); ok {
			return f
		}
	}
	if isNumber(c.defined(c.value)) {
		return c.float(c.value)
	}
	return c.arg(0, 0.0)
}

func round(c *call) any {
	digits, method := c.intArg(0, 0), c.textArg(1, "common")
	direct := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor}[method]
	switch {
	case digits < 0 || digits > 15 || direct == nil && method != "common":
		return c.fail("round takes 0 to 15 digits, and the method common, ceil or floor")
	case direct != nil:
		scale := c.power(10, digits)
		return c.numeric("/", c.truncate(direct(c.float(c.numeric("*", c.value, scale)))), scale)
	case is[float64](c.value):
		return toFloat(&call{c.renderer, strconv.FormatFloat(c.float(c.value), 'f', digits, 64), c.arguments})
	}
	return c.integer(c.value)
}
