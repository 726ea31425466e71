package jinja

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// pattern is a regular expression in the syntax that Python and Go share.
type pattern struct {
	*regexp.Regexp
	tree *syntax.Regexp
	size int // instructions, to price a search
	// classes is set if the pattern has \w or its like, which in Python go beyond ASCII.
	classes bool
}

const maxPattern = 4096

var (
	// foreignSyntax finds what Go reads differently from Python, or alone can read.
	foreignSyntax = regexp.MustCompile(`\{,|\{0\d|\{\d+,0\d|\[:|\(\?<|.\(\?[a-zA-Z]+\)|\(\?[a-z]*[U-]|\\[zpPQEC0-9]|\\x\{`)
	classSyntax   = regexp.MustCompile(`\\[wWdDsSbB]|\(\?[a-z]*i`)
	groupSyntax   = regexp.MustCompile(`^\\(?:([1-9]\d?)|g<(\w+)>)`)
)

// pattern compiles the first argument with the flags ignorecase and multiline, which come last.
func (c *call) pattern() *pattern {
	text, flags := c.textArg(0, ""), ""
	for i, flag := range []string{"(?i)", "(?m)"} {
		if c.flag(len(c.positional) - 2 + i) {
			flags += flag
		}
	}
	if p := c.patterns[flags+text]; p != nil {
		return p
	}
	if len(text) > maxPattern {
		c.fail("a regular expression can have at most %d bytes", maxPattern)
	}
	tree, err := syntax.Parse(flags+text, syntax.Perl)
	if err != nil || foreignSyntax.MatchString(strings.ReplaceAll(text, `\\`, "__")) || has(tree, repeatsNothing) {
		c.refuse("this regular expression is broken, or needs lookaround, backreferences or other unsupported syntax")
	}
	p := &pattern{tree: tree, size: instructions(tree), classes: classSyntax.MatchString(flags + text)}
	c.spend(200 + 100*len(text) + 50*p.size)
	if p.Regexp, err = regexp.Compile(flags + text); err != nil {
		c.fail("this regular expression is too large")
	}
	c.patterns[flags+text] = p
	return p
}

func instructions(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	for _, sub := range re.Sub {
		size += instructions(sub) * max(1, re.Min, re.Max)
	}
	return size
}

func has(re *syntax.Regexp, wanted func(*syntax.Regexp) bool) bool {
	return wanted(re) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return has(sub, wanted) })
}

// repeatsNothing finds a loop such as (a*)*, whose groups the two engines fill differently.
func repeatsNothing(re *syntax.Regexp) bool {
	return slices.Contains([]syntax.Op{syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat}, re.Op) && canBeEmpty(re.Sub[0])
}

func canBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	case syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || canBeEmpty(re.Sub[0])
	default:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
	}
}

// subject returns the text to search, if both engines would treat it alike.
func (c *call) subject(p *pattern) string {
	text := c.text(c.value)
	c.spend(objectSteps + c.multiply(len(text)+1, p.size)/4)
	if p.classes && (!isASCII(text+p.String()) || strings.ContainsAny(text, "\v\x1c\x1d\x1e\x1f")) {
		c.refuse(`ignorecase and classes such as \w are supported only on printable ASCII text`)
	}
	if text == "" && strings.Contains(p.String(), `\B`) {
		c.refuse(`\B is not supported on empty text`)
	}
	if strings.HasSuffix(text, "\n") && has(p.tree, func(re *syntax.Regexp) bool { return re.Op == syntax.OpEndText }) {
		c.refuse("$ is not supported on text that ends in a newline; add |trim")
	}
	return text
}

// search returns the groups of the first match as a tuple, or nil.
func (c *call) search(atStart bool) any {
	p := c.pattern()
	text := c.subject(p)
	m := p.FindStringSubmatchIndex(text)
	if m == nil || atStart && m[0] > 0 {
		return nil
	}
	groups := make(tuple, p.NumSubexp())
	for i := range groups {
		if start := m[2*i+2]; start >= 0 {
			groups[i] = text[start:m[2*i+3]]
		}
	}
	return groups
}

func (c *call) matchedGroups(atStart bool) any {
	found := c.search(atStart)
	if groups, ok := found.(tuple); ok && len(groups) == 0 {
		c.refuse("this pattern has no group, so a match is the matched text in Salt 3008 but counts as false in 3006; " +
			"put the pattern in (brackets)")
	}
	return found
}

func regexReplace(c *call) any {
	p := c.pattern()
	text, replacement := c.subject(p), c.textArg(1, "")
	c.spend(c.multiply(len(text), len(text)/16*p.size)) // Each match may read the rest of the text.
	matches := p.FindAllStringSubmatchIndex(text, -1)
	// After a match, Python looks for an empty one in the same place, and the reverse. Go does not.
	anchored := p.tree.Op == syntax.OpConcat && p.tree.Sub[0].Op == syntax.OpBeginText
	if canBeEmpty(p.tree) && len(p.tree.Sub) > 0 && text != "" && len(matches) > 0 && (!anchored || matches[0][1] == 0) {
		c.refuse("regex_replace does not support a pattern that can match nothing; use + instead of *, or start it with ^")
	}
	c.expand(p, replacement, text, nil) // A broken replacement is an error even without a match.
	var b strings.Builder
	done := 0
	for _, m := range matches {
		c.write(&b, text[done:m[0]], c.expand(p, replacement, text, m))
		done = m[1]
	}
	c.write(&b, text[done:])
	return b.String()
}

func (r *renderer) expand(p *pattern, replacement, text string, match []int) string {
	return r.substitute(replacement, `\`, func(rest string) (string, int) {
		if escaped, ok := map[string]string{`\\`: `\`, `\n`: "\n", `\t`: "\t"}[rest[:min(2, len(rest))]]; ok {
			return escaped, 2
		}
		m, group := groupSyntax.FindStringSubmatch(rest), -1
		if m != nil && len(m[1]) < 2 {
			if group = p.SubexpIndex(m[2]); strings.Trim(m[2], "0123456789") == "" {
				group = atoi(m[1] + m[2])
			}
		}
		if group < 0 || group > p.NumSubexp() {
			r.refuse(`the replacement has an unsupported escape or a missing group; use \1 to \9, \g<name>, \n, \t or \\`)
		}
		if match == nil || match[2*group] < 0 {
			return "", len(m[0])
		}
		return text[match[2*group]:match[2*group+1]], len(m[0])
	})
}
