package inventory

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/report"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestAgainstSalt(t *testing.T) {
	oracle := testbed.New(t, testbed.SaltVersion(testbed.Salt3008)).Oracle()
	read := func(text string, source Source) (*Inventory, []report.Note) {
		var r report.Report
		v := Read(t.Context(), cloud.Load(t.TempDir(), &r), &r, strings.NewReader(text), nil, []Source{source})
		return v, r.Errors()
	}

	t.Run("opts has its defaults", func(t *testing.T) {
		var ours, salts map[string]any
		output := oracle.Run(testbed.SaltPython +
			` -c 'import json, salt.config; print(json.dumps(dict(salt.config.cloud_config("/none/cloud"))))' 2>/dev/null`)
		if json.Unmarshal(saltDefaults, &ours) != nil || json.Unmarshal([]byte(output), &salts) != nil {
			t.Fatal(output)
		}
		v, _ := read("g: [a]", Map(Stdin))
		known := map[string]bool{}
		for _, pair := range v.options() {
			known[pair.Key] = true
		}
		for name, want := range salts {
			if got, plain := ours[name]; plain && !reflect.DeepEqual(got, want) || !known[name] && !strings.HasPrefix(name, "__") {
				t.Errorf("%s is %v here and %v in Salt", name, got, want)
			}
		}
	})

	t.Run("the hint for a refused construct works", func(t *testing.T) {
		const text = "g:\n{% for a, b in ['a', 'b']|product([1]) %}\n- {{ a }}{{ b }}: {password: 'x: y'}\n{% endfor %}\n"
		var r report.Report
		v, _ := read("g: [a]", Map(Stdin))
		v.report = &r
		v.render("/srv/my map", text)
		_, command, _ := strings.Cut(r.Errors()[0].Hint, ": ")
		command, found := strings.CutSuffix(command, "| saltstrap plan -m -")
		if !found {
			t.Fatal(r.Errors())
		}
		oracle.WriteFile("/srv/my map", text, 0o600)
		output := oracle.Run("exec 2>/dev/null; " + command + "| sed 1i---")
		v, mistakes := read(output, Map(Stdin))
		if len(v.Entries) != 2 || v.Entries[1].Name.Text != "b1" || v.Entries[1].Settings.Get("password").Text != "x: y" {
			t.Errorf("%v\n%s", mistakes, output)
		}
	})
}
