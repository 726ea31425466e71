package inventory

import (
	"slices"
	"strconv"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

var columnFlag = saltyaml.Place{File: "--column"}

// Columns is what the operator says the columns of the sheets are.
type Columns []*givenColumn

type givenColumn struct {
	// heading is as it was typed, and number is above 0 if it is a position.
	heading string
	number  int
	// setting is empty for a column that is left out.
	setting string
	used    bool
}

// ParseColumns reads HEADING=SETTING and NUMBER=SETTING.
func ParseColumns(flags []string, r *report.Report) Columns {
	var all Columns
	for _, flag := range flags {
		cut := strings.LastIndexByte(flag, '=')
		if cut < 0 || squeeze(flag[:cut]) == "" {
			r.Error(columnFlag, strconv.Quote(flag)+" is not HEADING=SETTING",
				"write --column 'Service IP=ssh_host', or --column 2=ssh_host")
			continue
		}
		c := &givenColumn{heading: strings.TrimSpace(flag[:cut]), setting: strings.TrimSpace(flag[cut+1:])}
		c.number, _ = strconv.Atoi(c.heading) // Else it is a heading.
		if meant := everydayHeadings[squeeze(c.setting)]; meant != "" && meant != nameOrAddress {
			c.setting = meant
		}
		_, repeated := all.byHeading(c.heading)
		switch top := columnPath(c.setting)[0]; {
		case repeated:
			r.Error(columnFlag, "column "+strconv.Quote(c.heading)+" is given twice", "keep one")
		case c.setting != "" && !knownColumn(top):
			hint := "the heading comes first, and then name, ssh_host, grains.NAME or another setting"
			if meant := option.Meant(top); meant != "" {
				hint = "did you mean " + report.Quote(meant) + "?"
			}
			r.Error(columnFlag, report.Quote(c.setting)+" is no setting", hint)
		default:
			all = append(all, c)
		}
	}
	return all
}

func (all Columns) byHeading(heading string) (setting string, given bool) {
	if c := all.find(heading, -1); c != nil {
		return c.setting, true
	}
	return "", false
}

// find gives what was said of the column with that heading or number, or nil.
func (all Columns) find(heading string, number int) *givenColumn {
	for _, c := range all {
		if c.number > 0 && c.number == number || c.number <= 0 && squeeze(c.heading) == squeeze(heading) {
			return c
		}
	}
	return nil
}

// numbered reports whether the hosts' names are given by position, which a sheet without a header needs.
func (all Columns) numbered() bool {
	return slices.ContainsFunc(all, func(c *givenColumn) bool { return c.number > 0 && c.setting == "name" })
}

// checkUsed refuses a misspelt heading, since its column would be read as something else or not at all.
func (all Columns) checkUsed(r *report.Report) {
	if r.Failed() {
		return
	}
	for _, c := range all {
		if !c.used {
			r.Error(columnFlag, "no sheet has a column "+strconv.Quote(c.heading), "a sheet without a header must be named *.csv")
		}
	}
}

func numberedHeadings(width int) []string {
	headings := make([]string, width)
	for i := range headings {
		headings[i] = "column " + strconv.Itoa(i+1)
	}
	return headings
}
