package inventory

import (
	"cmp"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"saltstrap/mapfile/internal/option"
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
	// certain is set if no other kind of file would have this line.
	certain bool
}

const separators = ",;\t|"

// findHeader picks, of the first lines that name the hosts or their addresses, the one that names most settings.
func findHeader(text string, given Columns) header {
	var best header
	number, offset := 0, 0
	for line := range strings.Lines(text) {
		if number++; number > maxTitleLines {
			break
		}
		for _, separator := range separators {
			cells, _ := rows(line, separator).Read() // A title need not be CSV.
			if known := countSettings(cells, given); known > best.known {
				// In an Ansible inventory, a first line may be a host called server, and a comment may hold a list.
				alone := strings.ToLower(strings.TrimSpace(line))
				certain := known > 1 && line[0] != '#' && line[0] != ';' || number == 1 && (alone == "name" || alone == "id")
				best = header{separator, number, offset, known, certain}
			}
		}
		offset += len(line)
	}
	return best
}

// countSettings gives 0 for a row that names neither the hosts nor their addresses.
func countSettings(cells []string, given Columns) int {
	known, named := 0, false
	for _, cell := range cells[:min(len(cells), maxColumns)] {
		setting, isGiven := given.byHeading(cell)
		path := columnPath(cell)
		if !isGiven {
			setting = cmp.Or(everydayHeadings[squeeze(cell)], strings.Join(path, "."))
		}
		if setting == "name" || setting == "id" || setting == "ssh_host" || setting == nameOrAddress {
			named = true
		}
		if isGiven || everydayHeadings[squeeze(cell)] != "" || knownColumn(path[0]) {
			known++
		}
	}
	if !named {
		return 0
	}
	return known
}

// firstRow stands in for the header of a sheet that has none. Its separator is the one that gives most cells.
func firstRow(text string) (head header, width int) {
	head.line = 1
	for _, separator := range separators {
		reader := rows(text, separator)
		reader.Comment = '#'
		if cells, _ := reader.Read(); len(cells) > width || head.separator == 0 {
			head.separator, width = separator, len(cells)
		}
	}
	return head, width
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

// knownColumn leaves out two names that salt-cloud has for something else than a sheet would mean.
func knownColumn(name string) bool {
	if name == "master" || name == "username" {
		return false
	}
	return name == "id" || name == "groups" || option.Known(name) || slices.Contains(option.Own, name)
}
