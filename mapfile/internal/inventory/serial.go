package inventory

import (
	"regexp"
	"strconv"
	"time"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/report"
)

var (
	// serialDay covers the years 1982 to 2064, with or without a time of day.
	serialDay = regexp.MustCompile(`^([345]\d{4})(\.\d+)?$`)
	dateName  = regexp.MustCompile(`(?i)(^|[_ -])(date|eol|eos|due|since|until)([_ -]|$)|(date|[_ -]at|[_ -]on)$|` +
		`expir|warranty|purchased|bought|installed|commissioned|deployed|created`)
	dayZero = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
)

// checkSerialDates warns of a date that a spreadsheet has saved as its count of days.
// Only the grain's name tells that from a port or an asset number.
func (v *Inventory) checkSerialDates(grains *saltyaml.Node) {
	if grains == nil {
		return
	}
	for _, pair := range grains.Pairs {
		v.checkSerialDates(pair.Value)
		if pair.Value.Kind != saltyaml.Number {
			continue
		}
		if serial := serialDay.FindStringSubmatch(pair.Value.Text); serial != nil && dateName.MatchString(pair.Key.Text) {
			days, _ := strconv.Atoi(serial[1]) // It is five digits.
			date := dayZero.AddDate(0, 0, days).Format(time.DateOnly)
			v.report.Warn(pair.Value.Place,
				"grain "+report.Quote(pair.Key.Text)+" looks like a spreadsheet's serial number for a date, and is taken as a number",
				"for the date, write "+date+` as text; if the digits are meant, quote them, in a sheet as ="DIGITS"`)
		}
	}
}
