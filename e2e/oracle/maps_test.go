// Package oracle_test holds saltstrap's reading of the sample maps to that of the real salt-cloud.
package oracle_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type host struct {
	ID, Host string
	Port     int
	User     string
	Masters  []string
}

// beyondSaltCloud are the samples that saltstrap reads, and in which salt-cloud finds no host.
var beyondSaltCloud = []string{"jinja-relative-import", "old-provider-key", "under-indented"}

// mapfile's tests hold saltstrap to the same expected.json.
func TestSampleMapsResolveAsInSaltCloud(t *testing.T) {
	oracle := testbed.New(t, testbed.SaltVersion(testbed.Salt3008)).Oracle()
	oracle.Upload("../../fixtures/maps", "/srv/maps")
	oracle.Upload("testdata/resolve_map.py", "/srv/resolve_map.py")
	expectations, _ := filepath.Glob("../../fixtures/maps/*/expected.json")
	if len(expectations) == 0 {
		t.Fatal("no sample maps")
	}
	for _, path := range expectations {
		name := filepath.Base(filepath.Dir(path))
		if !oracle.Exists("/srv/maps/" + name + "/map") {
			continue // A roster is salt-ssh's.
		}
		var said strings.Builder
		resolve := oracle.Command(testbed.SaltPython, "/srv/resolve_map.py", "/srv/maps/"+name)
		resolve.Stderr = &said
		resolved, err := resolve.Output()
		var got, want []host
		if err != nil || json.Unmarshal(resolved, &got) != nil {
			t.Errorf("%s: %v\n%s%s", name, err, resolved, &said)
			continue
		}
		if slices.Contains(beyondSaltCloud, name) {
			if len(got) > 0 {
				t.Errorf("%s: salt-cloud now has %+v", name, got)
			}
		} else if expected, err := os.ReadFile(path); err != nil || json.Unmarshal(expected, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: salt-cloud has %+v, and expected.json %+v\n%s", name, got, want, &said)
		}
	}
}
