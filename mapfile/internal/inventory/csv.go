package inventory

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"saltstrap/internal/pki"
	"saltstrap/internal/saltyaml"
)

var sheetListing = &Listing{Profile: "inventory", NamesProfiles: true}

// sheet is a CSV file. Its places count rows and cells, as a spreadsheet does.
type sheet struct{ file, text string }

func (s sheet) addTo(_ context.Context, v *Inventory) {
	at, head := saltyaml.Place{File: s.file}, findHeader(s.text, v.given)
	table := table{Inventory: v, localised: map[int]bool{}}
	switch {
	case strings.ContainsRune(s.text, 0):
		v.report.Error(at, "the file is not text", "save the sheet as CSV, in UTF-8")
		return
	case v.given.numbered() && !head.certain:
		var width int
		head, width = firstRow(s.text)
		if !table.readHeader(numberedHeadings(width), true, at) {
			return
		}
	case head.line == 0:
		v.report.Error(at, fmt.Sprintf("none of the first %d rows is a header with a column such as name or hostname", maxTitleLines),
			"say which column it is with --column HEADING=name, or without a header --column 1=name; "+
				"from a pipe, only CSV and the JSON of ansible-inventory --list are read")
		return
	}
	reader := rows(s.text[head.offset:], head.separator)
	table.separator = head.separator
	// A cell may hold line breaks, and then rows are fewer than lines.
	for ahead := head.line - 1; !v.report.Full() && table.cells <= saltyaml.MaxEntries; {
		cells, err := reader.Read()
		if mistake, ok := errors.AsType[*csv.ParseError](err); ok {
			v.report.Error(saltyaml.Place{File: s.file, Line: ahead + mistake.StartLine, Column: len(cells) + 1},
				"a cell has a stray or unclosed quote", `put the whole cell in quotes, and write each quote inside it as ""`)
			return
		} else if errors.Is(err, io.EOF) {
			return
		}
		line, _ := reader.FieldPos(0)
		at.Line = ahead + line
		for i, cell := range cells {
			ahead -= strings.Count(cell, "\n")
			cells[i] = strings.TrimFunc(cell, invisible)
		}
		switch {
		case table.columns != nil:
			table.addRow(cells, at)
		case !table.readHeader(cells, false, at):
			return
		default:
			table.checkTitle(s.text[:head.offset], at)
		}
	}
}

func separatesGroups(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;[]", r) }

func invisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// table turns the rows of one sheet into hosts.
type table struct {
	*Inventory
	columns []column
	nameAt  int
	// addressAt is the column of ssh_host, or -1.
	addressAt int
	cells     int
	separator rune
	// localised holds the columns that checkLocale has warned of.
	localised map[int]bool
}

// checkTitle finds the hosts that stand above the header, as they do once it has been sorted with them.
func (t *table) checkTitle(title string, at saltyaml.Place) {
	for i, line := range strings.Split(title, "\n") {
		cells, _ := rows(line, t.separator).Read()
		if t.nameAt < len(cells) && pki.SafeID(strings.TrimSpace(cells[t.nameAt])) && filled(cells) >= min(2, len(t.columns)) {
			at.Line, at.Column = i+1, t.nameAt+1
			t.report.Warn(at, "this row is above the header, so it is not read", "if it is a host, move it below")
		}
	}
}

func filled(cells []string) (count int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

var footer = regexp.MustCompile(`^(?i:(grand |sub)?totals?|sum|count):?$`)

func (t *table) addRow(cells []string, at saltyaml.Place) {
	name := ""
	if at.Column = t.nameAt + 1; t.nameAt < len(cells) {
		name = cells[t.nameAt]
	}
	switch count := filled(cells); {
	case count == 0 || count == 1 && strings.HasPrefix(cells[0], "#") && t.nameAt > 0:
	case strings.HasPrefix(name, "#") && !damaged.MatchString(name):
	case slices.EqualFunc(cells, t.columns, func(cell string, c column) bool { return strings.EqualFold(cell, c.heading) }):
	case name == "":
		t.report.Error(at, "the row has no "+t.columns[t.nameAt].heading, "fill it in, or start it with # to leave the row out")
	case strings.EqualFold(name, t.columns[t.nameAt].heading):
		t.report.Error(at, "a second header, which differs from the first", "give each table a file of its own")
	case len(name) <= len("grand totals:") && footer.MatchString(name):
		t.report.Error(at, "the row looks like a total, not a host", "remove it, or start it with #")
	default:
		if len(cells) < len(t.columns) && filledHeadings(t.columns[len(cells):]) {
			t.report.Warn(at, "the row has fewer cells than the header, so its last ones are taken as empty",
				"write a separator for each empty cell")
		}
		t.addHost(name, cells, at)
	}
}

func filledHeadings(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.heading != "" })
}

func (t *table) addHost(name string, cells []string, at saltyaml.Place) {
	host := &saltyaml.Node{Kind: saltyaml.String, Text: name, Place: at}
	settings := &saltyaml.Node{Kind: saltyaml.Map, Place: at}
	for i, cell := range cells {
		switch at.Column = i + 1; {
		case cell == "":
		case i >= len(t.columns) || t.columns[i].heading == "" && !filledHeadings(t.columns[i:]):
			t.report.Error(at, "the cell is beyond the last heading", "put a value that holds the separator in quotes, or add a heading")
			return
		case t.dropsAddress(cell, name, i, at):
		case t.columns[i].heading == "":
			t.report.Warn(saltyaml.Place{File: at.File}, fmt.Sprintf("column %d has no heading, and is not read", i+1),
				"head it with # to say so")
		case t.columns[i].keys == nil || !t.checkCell(cell, t.columns[i], at) || i == t.nameAt:
		case t.columns[i].keys[0].Text == "groups":
			for _, group := range strings.FieldsFunc(cell, separatesGroups) {
				t.Groups.join(group, name)
			}
		default:
			t.checkLocale(cell, i, at)
			set(settings, t.columns[i].keys, t.value(cell, t.columns[i], at))
		}
	}
	if t.addressAt >= 0 && settings.Get("ssh_host") == nil && !isAddress(name) {
		at.Column = t.addressAt + 1
		t.report.Warn(at, t.columns[t.addressAt].heading+" is empty, so the host's name is its address",
			"if that is meant, write the name there")
	}
	if t.cells += filled(cells); t.cells > saltyaml.MaxEntries {
		t.report.Error(at, fmt.Sprintf("the sheet has more than the limit of %d filled cells", saltyaml.MaxEntries), "split it")
	}
	t.addExternal(sheetListing, host, settings)
}

// damaged matches a spreadsheet's error values, and a long number that it has rounded.
var damaged = regexp.MustCompile(`^(#(N/A|NULL!|DIV/0!|VALUE!|REF!|NAME\?|NUM!|ERROR!|SPILL!|#{3,})|` +
	`[0-9]([.,][0-9]+)?E\+(1[1-9]|[2-9][0-9]|[0-9]{3}))$`)

// checkCell reports a cell that saving has damaged, and gives false for it.
func (t *table) checkCell(cell string, c column, at saltyaml.Place) bool {
	switch {
	case !utf8.ValidString(cell):
		t.report.Error(at, c.heading+" is not in UTF-8", "save the sheet as CSV UTF-8")
	case (cell[0] == '#' || strings.Contains(cell, "E+")) && damaged.MatchString(cell):
		t.report.Error(at, c.heading+" holds a spreadsheet's error value or rounded number",
			"format the column as text, and enter the value again")
	// A CMDB's export numbers its rows in a column called ID.
	case len(c.keys) > 1 && strings.EqualFold(c.heading, "id") && strings.Trim(cell, "0123456789") == "":
		t.report.Error(at, c.heading+" holds a bare number, which would become the minion's id",
			"leave it out with --column id=, or write --column id=minion.id if that is meant")
	default:
		return true
	}
	return false
}

// value gives text, but for numbers, true and false, and [lists] where a setting can be one.
func (t *table) value(cell string, c column, at saltyaml.Place) *saltyaml.Node {
	top := c.keys[0].Text
	isMinionSetting := top == "minion" && (len(c.keys) == 1 || c.keys[1].Text != "grains")
	n := &saltyaml.Node{Kind: saltyaml.String, Text: cell, Place: at, Field: c.heading}
	switch kind := saltyaml.PlainKind(cell); {
	// A spreadsheet keeps the leading zeros of ="007".
	case len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`) && !strings.Contains(top, "pass"):
		n.Text = cell[2 : len(cell)-1]
	// A cell cannot be quoted as YAML can, so NO stays Norway in a grain.
	case kind == saltyaml.Number, kind == saltyaml.Bool && (len(cell) >= len("true") || isMinionSetting):
		n.Kind = kind
	case cell[0] == '[' && strings.HasSuffix(cell, "]") && slices.Contains([]string{"minion", "grains", "requires", "ssh_options"}, top):
		list, mistakes := saltyaml.Parse([]byte(cell), func(int, int) saltyaml.Place { return at })
		if mistakes != nil {
			t.report.Error(at, c.heading+" is not a list", "write [a, b], with single quotes around an item that holds punctuation")
			break
		}
		n.Kind, n.Text, n.Items = saltyaml.List, "", list.Items
		t.cells += len(list.Items)
	}
	return n
}

// set puts value below keys, and makes the mappings on the way.
func set(mapping *saltyaml.Node, keys []*saltyaml.Node, value *saltyaml.Node) {
	for _, key := range keys[:len(keys)-1] {
		inner := mapping.Get(key.Text)
		if inner == nil {
			inner = &saltyaml.Node{Kind: saltyaml.Map, Place: value.Place}
			mapping.Pairs = append(mapping.Pairs, saltyaml.Pair{Key: key, Value: inner})
		}
		mapping = inner
	}
	mapping.Pairs = append(mapping.Pairs, saltyaml.Pair{Key: keys[len(keys)-1], Value: value})
}
