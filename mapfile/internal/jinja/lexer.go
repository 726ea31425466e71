package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint // {{
	tokenTag   // {%
	tokenEnd   // }} or %}
	tokenName
	tokenOperator
	tokenString
	tokenNumber
)

type token struct {
	kind         tokenKind
	text         string
	offset, line int
}

const spaces = `[\s\v\x1c-\x1f\x85\pZ]*`

var (
	rawStart     = regexp.MustCompile(`^\{%[-+]?` + spaces + `raw` + spaces + `(-?)%\}`)
	rawEnd       = regexp.MustCompile(`\{%([-+]?)` + spaces + `endraw` + spaces + `([-+]?)%\}`)
	floatSyntax  = regexp.MustCompile(`^(\d+_)*\d+((\.(\d+_)*\d+)?[eE][-+]?(\d+_)*\d+|\.(\d+_)*\d+)`)
	intSyntax    = regexp.MustCompile(`^(?i:0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	wordSyntax   = regexp.MustCompile(`^(?:[A-Za-z_]\w*|//|\*\*|[=!<>]=|[-+/*%~\[\](){}<>=.:|,])`)
	escapeSyntax = regexp.MustCompile(`\\(?s:[0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
)

// isSpace is Python's str.isspace.
func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

type lexer struct {
	r *renderer
	*source
	offset, line int
	tokens       []token
}

func (r *renderer) lex(src *source) []token {
	l := &lexer{r: r, source: src, line: 1}
	for {
		start, sign := nextTag(l.rest())
		if start < 0 {
			l.add(tokenText, l.rest(), len(l.rest()))
			l.add(tokenEOF, "", 0)
			return l.tokens
		}
		opener := l.rest()[start+1]
		l.addText(start, sign, opener != '{')
		switch opener {
		case '#':
			l.comment(2 + len(sign))
		case '{':
			l.add(tokenPrint, "", 2+len(sign))
			l.tag("}}")
		default:
			if !l.raw() {
				l.add(tokenTag, "", 2+len(sign))
				l.tag("%}")
			}
		}
	}
}

// nextTag finds the next {{, {% or {#, and the - or + after it. start is -1 if there is none.
func nextTag(text string) (start int, sign string) {
	for ; ; start++ {
		skip := strings.IndexByte(text[start:], '{')
		if start += skip; skip < 0 || start+1 == len(text) {
			return -1, ""
		}
		if strings.IndexByte("{%#", text[start+1]) >= 0 {
			return start, leadingSign(text[start+2:])
		}
	}
}

func leadingSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[:1]
	}
	return ""
}

func (l *lexer) rest() string { return l.text[l.offset:] }

func (l *lexer) skip(size int) {
	l.line += strings.Count(l.rest()[:size], "\n")
	l.offset += size
	l.r.at = position{l.source, l.offset}
}

func (l *lexer) skipSpace() { l.skip(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), isSpace))) }

func (l *lexer) add(kind tokenKind, text string, size int) {
	l.r.spend(2 * objectSteps)
	if kind != tokenText || text != "" {
		l.tokens = append(l.tokens, token{kind, text, l.offset, l.line})
	}
	l.skip(size)
}

// addText adds the text before a tag, less the whitespace that the tag's sign or lstrip_blocks removes.
func (l *lexer) addText(size int, sign string, isBlock bool) {
	text := l.rest()[:size]
	if sign == "-" {
		text = strings.TrimRightFunc(text, isSpace)
	} else if sign == "" && isBlock && l.r.LstripBlocks {
		lastLine := strings.LastIndexByte(text, '\n') + 1
		startsLine := lastLine > 0 || l.offset == 0 || l.text[l.offset-1] == '\n'
		if startsLine && strings.TrimFunc(text[lastLine:], isSpace) == "" {
			text = text[:lastLine]
		}
	}
	l.add(tokenText, text, size)
}

// trimAfter drops the whitespace that a closing sign or trim_blocks removes.
func (l *lexer) trimAfter(sign string, isBlock bool) {
	if sign == "-" {
		l.skipSpace()
	} else if sign == "" && isBlock && l.r.TrimBlocks && strings.HasPrefix(l.rest(), "\n") {
		l.skip(1)
	}
}

func (l *lexer) comment(openerSize int) {
	body, _, closed := strings.Cut(l.rest()[openerSize:], "#}")
	if !closed {
		l.r.fail("this comment has no closing #}; to keep {# as text, put it between {%% raw %%} and {%% endraw %%}")
	}
	l.skip(openerSize + len(body) + 2)
	l.trimAfter(leadingSign(body[max(len(body)-1, 0):]), true)
}

func (l *lexer) raw() bool {
	start := rawStart.FindStringSubmatch(l.rest())
	if start == nil {
		return false
	}
	l.skip(len(start[0]))
	l.trimAfter(start[1], false)
	rest := l.rest()
	end := rawEnd.FindStringSubmatchIndex(rest)
	if end == nil {
		l.r.fail("this raw block has no endraw")
	}
	l.addText(end[0], rest[end[2]:end[3]], true)
	l.skip(end[1] - end[0])
	l.trimAfter(rest[end[4]:end[5]], true)
	return true
}

func (l *lexer) tag(closer string) {
	opened := position{l.source, l.tokens[len(l.tokens)-1].offset}
	for brackets := 0; ; {
		l.skipSpace()
		rest := l.rest()
		sign := leadingSign(rest)
		switch {
		case rest == "":
			opened.fail("this tag has no closing %s, or a bracket in it is left open", closer)
		case brackets == 0 && strings.HasPrefix(rest[len(sign):], closer) && sign+closer != "+}}":
			l.add(tokenEnd, "", len(sign)+2)
			l.trimAfter(sign, closer == "%}")
			return
		case rest[0] == '"' || rest[0] == '\'':
			l.quoted()
		case rest[0] >= '0' && rest[0] <= '9':
			l.number()
		default:
			brackets += l.word()
		}
	}
}

// short is as much of the rest as could hold a name or number.
func (l *lexer) short() string { return l.rest()[:min(len(l.rest()), 2*maxWord)] }

func (l *lexer) addWord(kind tokenKind, word string) {
	if len(word) > maxWord {
		l.r.fail("a name or number can have at most %d characters", maxWord)
	}
	l.add(kind, word, len(word))
}

// word reads a name or an operator, and returns how it changes the number of open brackets.
func (l *lexer) word() int {
	word := wordSyntax.FindString(l.short())
	if word == "" {
		l.r.fail("unexpected character in a tag; text needs plain quotes, and names are ASCII")
	}
	kind := tokenOperator
	if word[0] == '_' || unicode.IsLetter(rune(word[0])) {
		kind = tokenName
	}
	l.addWord(kind, word)
	switch word {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

func (l *lexer) number() {
	text, rest := "", l.short()
	if l.text[l.offset-1] != '.' { // a.0.1 is two subscripts
		text = floatSyntax.FindString(rest)
	}
	if text == "" {
		text = intSyntax.FindString(rest)
	}
	l.addWord(tokenNumber, text)
}

func (l *lexer) quoted() {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			l.add(tokenString, escapeSyntax.ReplaceAllStringFunc(rest[1:i], l.unescape), i+1)
			return
		}
	}
	l.r.fail("this string has no closing quote")
}

func (l *lexer) unescape(escape string) string {
	digits, base := escape[2:], 16
	switch c := escape[1]; {
	case c == '\n':
		return ""
	case c >= '0' && c <= '7':
		digits, base = escape[1:], 8
	case c < utf8.RuneSelf && strings.IndexByte("xuUN", c) < 0:
		if i := strings.IndexByte(`abfnrtv\'"`, c); i >= 0 {
			return "\a\b\f\n\r\t\v\\'\""[i : i+1]
		}
		return escape
	}
	code, err := strconv.ParseInt(digits, base, 32)
	if err != nil || !utf8.ValidRune(rune(code)) {
		l.r.refuse(`this string has a broken or unsupported escape; write a backslash as \\`)
	}
	return string(rune(code))
}
