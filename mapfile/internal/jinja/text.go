package jinja

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var textMethods = map[string]builtin{
	"format":       {"*", formatMethod},
	"upper":        recase(strings.ToUpper),
	"lower":        recase(strings.ToLower),
	"capitalize":   recase(capitalize),
	"title":        recase(func(s string) string { return casedRun.ReplaceAllStringFunc(s, capitalize) }),
	"strip":        {"/chars?", func(c *call) any { return strip(c, strings.TrimFunc) }},
	"lstrip":       {"/chars?", func(c *call) any { return strip(c, strings.TrimLeftFunc) }},
	"rstrip":       {"/chars?", func(c *call) any { return strip(c, strings.TrimRightFunc) }},
	"split":        {"sep? maxsplit?", func(c *call) any { return c.textList(split(c, c.text(c.value), c.arg(0, nil))) }},
	"rsplit":       {"sep? maxsplit?", rsplit},
	"splitlines":   {"", func(c *call) any { return c.textList(splitLines(c.text(c.value))) }},
	"replace":      {"/old new count?", func(c *call) any { return c.replace(c.textArg(0, ""), c.textArg(1, ""), c.intArg(2, -1)) }},
	"startswith":   affix(strings.HasPrefix),
	"endswith":     affix(strings.HasSuffix),
	"removeprefix": withText(strings.TrimPrefix),
	"removesuffix": withText(strings.TrimSuffix),
	"count":        withText(strings.Count),
	"find":         find(strings.Index, false),
	"rfind":        find(strings.LastIndex, false),
	"index":        find(strings.Index, true),
	"rindex":       find(strings.LastIndex, true),
	"partition":    partition(strings.Index, func(s string) tuple { return tuple{s, "", ""} }),
	"rpartition":   partition(strings.LastIndex, func(s string) tuple { return tuple{"", "", s} }),
	"ljust":        justify("<"),
	"rjust":        justify(">"),
	"center":       justify("^"),
	"isdigit":      matches(`^\d+$`),
	"isalpha":      matches(`^[A-Za-z]+$`),
	"isalnum":      matches(`^[A-Za-z\d]+$`),
	"isspace":      matches(`^[\s\v\x1c-\x1f]+$`),
	"islower":      matches(`^[^A-Z]*[a-z][^A-Z]*$`),
	"isupper":      matches(`^[^a-z]*[A-Z][^a-z]*$`),
	"zfill": {"/width", func(c *call) any {
		text := c.text(c.value)
		sign := leadingSign(text)
		return c.pad(sign, text[len(sign):], "0", "=", c.intArg(0, 0))
	}},
	"join": {"/iterable", func(c *call) any {
		items := collect(transform(c.iterate(c.arg(0, nil)), func(item any) any { return c.anyText(item) }))
		return c.join(items, c.text(c.value))
	}},
}

var (
	casedRun  = regexp.MustCompile(`[\p{Lu}\p{Ll}ªº]+`)
	titleWord = regexp.MustCompile(`[^-\s\v\x1c-\x1f\x85\pZ({\[<]+`)
	lineBreak = regexp.MustCompile(`\r\n|[\n\v\f\r\x1c-\x1e\x85\x{2028}\x{2029}]`)
)

func capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + strings.ToLower(text[size:])
}

// simpleCase refuses the letters whose case Python may change in another way than Go, such as ß and Σ.
func (r *renderer) simpleCase(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool {
		european := c < 0x180 && !strings.ContainsRune("ßİŉ", c) || c >= 0x400 && c < 0x460
		return !european && !unicode.In(c, unicode.Han, unicode.P, unicode.Z)
	}) {
		r.refuse("changing or ignoring case is supported only for common Latin and Cyrillic letters")
	}
	return text
}

func recase(change func(string) string) builtin {
	return builtin{"", func(c *call) any { return change(c.simpleCase(c.text(c.value))) }}
}

func matches(pattern string) builtin {
	re := regexp.MustCompile(pattern)
	return builtin{"", func(c *call) any { return re.MatchString(c.ascii(c.text(c.value))) }}
}

func (r *renderer) ascii(text string) string {
	if !isASCII(text) {
		r.refuse("this operation is supported only on ASCII text")
	}
	return text
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf })
}

func strip(c *call, trim func(string, func(rune) bool) string) string {
	if c.arg(0, nil) == nil {
		return trim(c.text(c.value), isSpace)
	}
	chars := c.textArg(0, "")
	return trim(c.text(c.value), func(char rune) bool {
		c.spend(1 + len(chars)/bytesPerStep)
		return strings.ContainsRune(chars, char)
	})
}

func (r *renderer) textList(texts []string) *list {
	r.spend(objectSteps + 2*itemSteps*len(texts))
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return &list{items}
}

func split(c *call, text string, separator any) (parts []string) {
	cut := func(text string) (string, string, bool) { return strings.Cut(text, c.text(separator)) }
	if separator == nil {
		text, cut = strings.TrimLeftFunc(text, isSpace), cutSpace
	} else if c.text(separator) == "" {
		c.fail("the separator is empty")
	}
	for limit := c.intArg(1, -1); len(parts) != limit; {
		part, rest, found := cut(text)
		if !found {
			break
		}
		parts, text = append(parts, part), rest
	}
	if text == "" && separator == nil {
		return parts
	}
	return append(parts, text)
}

func cutSpace(text string) (before, after string, found bool) {
	i := strings.IndexFunc(text, isSpace)
	if i < 0 {
		return text, "", false
	}
	return text[:i], strings.TrimLeftFunc(text[i:], isSpace), true
}

func rsplit(c *call) any {
	separator := c.arg(0, nil)
	if separator != nil {
		separator = backwards(c.text(separator))
	}
	parts := split(c, backwards(c.text(c.value)), separator)
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = backwards(part)
	}
	return c.textList(parts)
}

func backwards(text string) string {
	chars := []rune(text)
	slices.Reverse(chars)
	return string(chars)
}

// lines is Python's splitlines.
func splitLines(text string) []string {
	lines := lineBreak.Split(text, -1)
	if last := len(lines) - 1; lines[last] == "" {
		return lines[:last]
	}
	return lines
}

func (c *call) replace(old, replacement string, limit int) string {
	text := c.text(c.value)
	count := strings.Count(text, old)
	if limit >= 0 {
		count = min(count, limit)
	}
	c.spendText(len(text) + c.multiply(count, len(replacement)-len(old)))
	return strings.Replace(text, old, replacement, count)
}

func withText[T any](f func(text, other string) T) builtin {
	return builtin{"/text", func(c *call) any { return f(c.text(c.value), c.textArg(0, "")) }}
}

func affix(has func(text, affix string) bool) builtin {
	return builtin{"/text", func(c *call) any {
		choices, ok := c.arg(0, nil).(tuple)
		if !ok {
			choices = c.positional
		}
		return slices.ContainsFunc(choices, func(choice any) bool { return has(c.text(c.value), c.text(choice)) })
	}}
}

func find(index func(text, part string) int, required bool) builtin {
	return builtin{"/text", func(c *call) any {
		text := c.text(c.value)
		if i := index(text, c.textArg(0, "")); i >= 0 {
			return utf8.RuneCountInString(text[:i])
		}
		if required {
			c.fail("the text to look for is not there")
		}
		return -1
	}}
}

func partition(index func(text, part string) int, missing func(string) tuple) builtin {
	return builtin{"/sep", func(c *call) any {
		text, separator := c.text(c.value), c.textArg(0, "")
		if separator == "" {
			c.fail("the separator is empty")
		}
		if i := index(text, separator); i >= 0 {
			return tuple{text[:i], separator, text[i+len(separator):]}
		}
		return missing(text)
	}}
}

func justify(align string) builtin {
	return builtin{"/width fillchar?", func(c *call) any { return c.justify(align, c.intArg(0, 0), c.textArg(1, " ")) }}
}

func (c *call) justify(align string, width int, fill string) string {
	text := c.text(c.value)
	if utf8.RuneCountInString(fill) != 1 {
		c.fail("the fill must be one character")
	}
	if size := utf8.RuneCountInString(text); align == "^" && width > size && width%2 == 1 && size%2 == 0 {
		text = fill + text // center, unlike format, puts an odd space on the left when the width is odd.
	}
	return c.pad("", text, fill, align, width)
}
