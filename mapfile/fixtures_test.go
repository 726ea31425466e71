package mapfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFixtures(t *testing.T) {
	type listed struct {
		ID, Host string
		Port     int
		User     string
		Masters  []string
	}
	expectations, _ := filepath.Glob("../fixtures/maps/*/expected*")
	if len(expectations) == 0 {
		t.Fatal("no fixtures")
	}
	for _, path := range expectations {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			expected, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			options := Options{ConfigDir: dir, Map: dir + "/map", Lenient: true}
			if _, err := os.Stat(options.Map); err != nil {
				options.Map, options.Roster = "", dir+"/roster"
			}
			fleet, err := Load(options)
			if filepath.Ext(path) == ".txt" {
				if err == nil || !strings.Contains(err.Error(), strings.TrimSpace(string(expected))) {
					t.Fatalf("got %v, want an error with %s", err, expected)
				}
				return
			}
			var got, want []listed
			if err := errors.Join(err, json.Unmarshal(expected, &want)); err != nil {
				t.Fatal(err)
			}
			for _, h := range fleet.Hosts {
				got = append(got, listed{h.ID, h.Login.Host, cmp.Or(h.Login.Port, 22), cmp.Or(h.Login.User, "root"), h.Masters})
			}
			same(t, got, want)
			t.Log(describe(fleet.Warnings, dir))
		})
	}
}
