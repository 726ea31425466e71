package mapfile

import (
	"strings"
	"testing"
)

func TestDeclarationsOfAHostsLife(t *testing.T) {
	load := func(hosts string) (*Fleet, error) {
		text := "servers:\n" + hosts
		return Load(Options{ConfigDir: t.TempDir(), Map: "-", Stdin: strings.NewReader(text), Masters: []string{"m"}})
	}
	fleet, err := load("  - new: {saltstrap: {renamed_from: old.lan, generation: 2}}\n")
	if err != nil || fleet.Hosts[0].RenamedFrom != "old.lan" || fleet.Hosts[0].Generation != 2 {
		t.Errorf("got %+v, %v", fleet, err)
	}
	for hosts, says := range map[string]string{
		"  - a: {saltstrap: {renamed_from: b}}\n  - b: {}\n":                             "which is still in the map",
		"  - a: {saltstrap: {renamed_from: a}}\n":                                        "which is still in the map",
		"  - a: {saltstrap: {renamed_from: c}}\n  - b: {saltstrap: {renamed_from: c}}\n": "both renamed from",
		"  - a: {saltstrap: {renamed_from: 'web*'}}\n":                                   "is not a minion id",
		"  - a: {saltstrap: {generation: -1}}\n":                                         "generation",
		"  - a: {saltstrap: {generation: second}}\n":                                     "generation",
	} {
		if _, err := load(hosts); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q, for:\n%s", err, says, hosts)
		}
	}
}
