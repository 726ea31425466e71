package inventory

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"saltstrap/internal/saltyaml"
)

var (
	localNumber = regexp.MustCompile(`^-?(\d+,\d+|\d{1,3}([, '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?|` +
		`\d{1,3}(\.\d{3})+,\d+|\d([.,]\d+)?E[+-]\d\d)$`)
	fullWidth = regexp.MustCompile(`^[！-～][！-～ -~]*$`)
	// pointedNumber is a fraction, except where commas are the decimal mark.
	pointedNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}(\.\d{3}){1,2}$`)
	localDate     = regexp.MustCompile(`^(\d\d?[./]\d\d?[./](19|20)\d\d|\d\d?/\d\d?/\d\d|(19|20)\d\d/\d\d?/\d\d?|` +
		`\d\d?[- ](Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)([- ]\d\d(\d\d)?)?)$`)
)

// checkLocale warns, once a column, of a cell that a spreadsheet may have rewritten in its user's style.
// What was meant cannot be known: 1,250 may be a thousand, a fraction or two ports.
// A user name is judged where it is read, whatever its source.
func (t *table) checkLocale(cell string, column int, at saltyaml.Place) {
	c := t.columns[column]
	if t.localised[column] || strings.Contains(c.keys[0].Text, "pass") || c.keys[0].Text == "ssh_username" {
		return
	}
	what, hint := "", ""
	switch digit := '0' <= cell[0] && cell[0] <= '9' || cell[0] == '-'; {
	case cell[0] >= utf8.RuneSelf && fullWidth.MatchString(cell):
		what, hint = "full-width letters or digits", "type it again in ASCII"
	case !digit || strings.Count(cell, ".") > 2: // Addresses fill whole columns, and need not be matched.
	case localNumber.MatchString(cell) || t.separator == ';' && pointedNumber.MatchString(cell):
		what, hint = "a number in a local format", "write a number as 1250.5, and a list as [a, b]"
	case localDate.MatchString(cell):
		what, hint = "a date in a local format", "format the column as text, and write 2031-12-25"
	}
	if what != "" {
		t.localised[column] = true
		t.report.Warn(at, c.heading+" holds "+what+", and is taken as text, letter for letter",
			hint+`; if the text is meant, write ="TEXT"`)
	}
}
