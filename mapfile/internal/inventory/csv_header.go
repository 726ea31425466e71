package inventory

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// Limits on a sheet's header.
const (
	maxTitleLines = 100
	maxColumns    = 1000
)

// header is the row that names a sheet's columns.
type header struct {
	separator rune
	// line counts from 1, and is 0 if there is no header. offset is where that line starts.
	line, offset int
	// known counts the columns that name a setting.
	known int
}

// findHeader picks, of the first lines that have a name or id, the one that names most settings.
func findHeader(text string) header {
	var best header
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		if number++; number > maxTitleLines {
			break
		}
		for _, separator := range ",;\t|" {
			cells, _ := rows(line, separator).Read() // A title need not be CSV.
			if known := countSettings(cells); known > best.known {
				best = header{separator, number, offset, known}
			}
		}
		offset += len(line)
	}
	return best
}

// countSettings gives 0 for a row without a name or id.
func countSettings(cells []string) int {
	known, named := 0, false
	for _, cell := range cells[:min(len(cells), maxColumns)] {
		path := columnPath(cell)
		if named = named || len(path) == 1 && (path[0] == "name" || path[0] == "id"); knownColumn(path[0]) {
			known++
		}
	}
	if !named {
		return 0
	}
	return known
}

var paddedQuotes = regexp.MustCompile(` *("(?:[^"]|"")*") *`)

func rows(text string, separator rune) *csv.Reader {
	if strings.Contains(text, `" `) || strings.Contains(text, ` "`) {
		text = paddedQuotes.ReplaceAllString(text, "$1")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	return reader
}

var wordGap = regexp.MustCompile(`[\s\x{a0}-]+`)

// columnPath gives the keys that a heading stands for. The names of grains keep their letter
// case, unless the word "grains" shows that the heading's case was changed as a whole.
func columnPath(heading string) []string {
	path := strings.Split(heading, ".")
	for i := range path {
		path[i] = strings.TrimSpace(path[i])
	}
	recased := path[0] != strings.ToLower(path[0])
	for i, key := range path {
		switch {
		case i == 0 || i == 1 && slices.Contains([]string{"minion", "gateway", "saltstrap"}, path[0]):
			path[i] = wordGap.ReplaceAllString(strings.ToLower(key), "_")
		case recased && path[0] != "script_env":
			path[i] = strings.ToLower(key)
		}
	}
	return path
}

func knownColumn(name string) bool {
	return name == "id" || name == "groups" || option.Known(name) || slices.Contains(option.Own, name)
}

// column is what one heading means. keys is nil for a column that is not read.
type column struct {
	heading string
	keys    []*saltyaml.Node
}

// columns reads the header, and gives the position of the hosts' names.
func (v *Inventory) columns(headings []string, at saltyaml.Place) (columns []column, nameAt int) {
	hasName := slices.ContainsFunc(headings, func(heading string) bool { return slices.Equal(columnPath(heading), []string{"name"}) })
	// leaf says of each dotted prefix whether a column ends there.
	leaf := map[string]bool{}
	columns = make([]column, len(headings))
	for i, heading := range headings {
		at.Column, columns[i].heading = i+1, strings.TrimSpace(heading)
		path := columnPath(heading)
		if !v.readsColumn(columns[i].heading, path, at) {
			continue
		}
		if len(path) == 1 && path[0] == "id" {
			path = map[bool][]string{true: {"minion", "id"}, false: {"name"}}[hasName]
		}
		if path[0] == "name" {
			nameAt = i
		}
		for depth, key := range path {
			prefix, last := strings.Join(path[:depth+1], "."), depth == len(path)-1
			if ends, seen := leaf[prefix]; seen && (ends || last) {
				v.report.Error(at, "column "+report.Quote(columns[i].heading)+" sets what an earlier column sets", "keep one")
			}
			leaf[prefix], columns[i].keys = last, append(columns[i].keys, layer.Text(key, at))
		}
	}
	return columns, nameAt
}

var blocks = slices.Concat([]string{"minion", "grains", "gateway", "script_env", "saltstrap"}, option.Own)

// readsColumn refuses a near miss, since ignoring a column of addresses would send us to other machines.
func (v *Inventory) readsColumn(heading string, path []string, at saltyaml.Place) bool {
	const aside = "start its heading with # to leave it out"
	name := "column " + report.Quote(wordGap.ReplaceAllString(heading, "_"))
	switch meant := option.Meant(path[0]); {
	case heading == "" || heading[0] == '#':
	case slices.Contains(path, "") && knownColumn(path[0]) || len(path) > saltyaml.MaxDepth:
		v.report.Error(at, name+" has a dot too many", "write grains.rack and the like")
	case len(path) > 1 && knownColumn(path[0]) && !slices.Contains(blocks, path[0]):
		v.report.Error(at, name+" has a dot, but "+path[0]+" has no parts", "")
	case knownColumn(path[0]) && path[0] != "master" && path[0] != "username":
		return true
	case meant != "":
		v.report.Error(at, "unknown "+name, "did you mean "+report.Quote(meant)+"? If not, "+aside)
	default:
		v.report.Warn(at, name+" is no setting, and is not read", "call it grains.NAME to make a grain of it, or "+aside)
	}
	return false
}
