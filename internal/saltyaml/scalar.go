package saltyaml

import (
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Spelled is an unquoted value, such as 0123, 3006.10 or 52:54:00:12:34:56, that Salt
// would turn into a number that reads differently. Encode writes it as text. Equal
// matches both that text and the number, which is what salt-cloud wrote in its place.
type Spelled string

// maxDigits is Python's own limit on the length of a number.
const maxDigits = 4300

var (
	booleans = map[string]bool{
		"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
		"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
		"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	}
	integer = regexp.MustCompile(`^[-+]?(0b_*[01][01_]*|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*|0x_*[0-9a-fA-F][0-9a-fA-F_]*)$`)
	float   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*([eE][-+][0-9]+)?|\.[0-9][0-9_]*([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF))$`)
)

// PlainKind gives the kind of an unquoted scalar.
func PlainKind(text string) Kind {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null
	}
	if _, ok := booleans[text]; ok {
		return Bool
	}
	if strings.IndexByte("+-.0123456789", text[0]) >= 0 && len(text) <= maxDigits && strings.Count(text, ".") < 2 &&
		(integer.MatchString(text) || float.MatchString(text)) {
		return Number
	}
	return String
}

// KeepSpelling returns a Number node as a json.Number if that reads the same, and else as Spelled.
func (n *Node) KeepSpelling() any {
	number := canonical(n.Text)
	if numberText(number) == n.Text {
		return number
	}
	return Spelled(n.Text)
}

// canonical gives the number that Salt makes of a spelling.
func canonical(spelling string) json.Number {
	text := strings.ReplaceAll(spelling, "_", "")
	unsigned := strings.TrimLeft(text, "+-")
	if strings.Contains(text, ".") {
		return canonicalFloat(unsigned, text[0] == '-')
	}
	base := 10
	// Salt strips leading zeros, but a sign hides them from it and they mean octal.
	if unsigned != text || strings.ContainsAny(text, "xb") {
		base = 0
	}
	value, sixty := new(big.Int), big.NewInt(60)
	for part := range strings.SplitSeq(unsigned, ":") {
		if digit, ok := new(big.Int).SetString(part, base); ok {
			value.Add(value.Mul(value, sixty), digit)
		}
		base = 10
	}
	if text[0] == '-' {
		value.Neg(value)
	}
	return json.Number(value.String())
}

func canonicalFloat(unsigned string, negative bool) json.Number {
	value := math.Inf(1)
	if !strings.EqualFold(unsigned, ".inf") {
		value = 0
		for part := range strings.SplitSeq(unsigned, ":") {
			digit, _ := strconv.ParseFloat(part, 64) // Out of range gives infinity, as in Python.
			value = value*60 + digit
		}
	}
	if negative {
		value = -value
	}
	if math.IsInf(value, 0) {
		// JSON has no word for infinity.
		return json.Number(strings.Replace(strings.TrimPrefix(floatText(value), "+"), ".inf", "1e999", 1))
	}
	return json.Number(floatText(value))
}

// floatText writes a float so that YAML 1.1 reads a float, which takes a dot.
func floatText(value float64) string {
	size := math.Abs(value)
	switch {
	case math.IsInf(value, 1):
		return ".inf"
	case math.IsInf(value, -1):
		return "-.inf"
	case size != 0 && (size < 1e-4 || size >= 1e16):
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
		return withDot(digits) + "e" + exponent
	default:
		return withDot(strconv.FormatFloat(value, 'f', -1, 64))
	}
}

func withDot(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}

func numberText(number json.Number) string {
	if !strings.ContainsAny(string(number), ".eE") {
		return string(number)
	}
	value, _ := number.Float64() // Out of range gives infinity.
	return floatText(value)
}
