package mapfile

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// namesAFile matches the settings with which a mutation could read outside the test's directory.
var namesAFile = regexp.MustCompile(`(?i)file|script|key`)

// FuzzSheet checks that a sheet is refused with a Problem or gives fit hosts, and the same ones when Windows has saved it.
func FuzzSheet(f *testing.F) {
	f.Add("name,ssh_host,minion.master,grains.roles,groups\nweb1,192.0.2.1,\"[a, b]\",[web],eu db\n#web2,,,,\n", "")
	f.Add("Racks\n\nHost Name;IP Address;Port;User;Owner\n \"a\" ;2001:db8::1;22;ops;=\"1,5\"\nTotal;;;;", "Owner=grains.owner")
	f.Add("web1\t192.0.2.1\t30/01/2031\nweb2\t\t47878", "1=name 2=ssh_host 3=grains.bought")
	f.Add("id|hostname|Service IP|hold\nx|y|192.0.2.1/24|\"two\nlines\"", "3=")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text, columns string) {
		if namesAFile.MatchString(text + columns) {
			return
		}
		load := func(text string) (*Fleet, error) {
			return Load(Options{
				ConfigDir: dir, Inventories: []string{"-"}, Columns: strings.Fields(columns), Stdin: strings.NewReader(text), Lenient: true,
			})
		}
		fleet, err := load(text)
		if err != nil {
			problemsOf(t, err)
			return
		}
		checkFit(t, fleet, text)
		if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\ufeff") {
			same(t, must(load("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")))(t).Hosts, fleet.Hosts)
		}
	})
}
