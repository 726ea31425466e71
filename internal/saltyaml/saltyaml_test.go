package saltyaml

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type n = json.Number

func TestScalarsAreReadAsSaltReadsThem(t *testing.T) {
	for text, want := range map[string]any{
		"yes": true, "OFF": false, "y": "y", "yEs": "yEs", "~": nil, "": nil, "None": "None", "'yes'": "yes",
		"0644": n("644"), "000": n("0"), "-010": n("-8"), "08": "08", "0o17": "0o17", "1e3": "1e3", "1.5e3": "1.5e3",
		"10.0.0.1": "10.0.0.1", "0x1F": n("31"), "0b11": n("3"), "1_000": n("1000"), "1.0e+3": n("1000.0"),
		"12:30": n("750"), "52:54:00:12:34:56": n("41135085296"), "00:11:22": "00:11:22", "-1:08": n("-68"),
		"3006.10": n("3006.1"), "2024-01-02": "2024-01-02", "-.inf": n("-1e999"), "!!str 12": "12", "!!int '12'": n("12"),
	} {
		got, err := Decode([]byte("k: " + text))
		if err != nil || got["k"] != want {
			t.Errorf("%s: got %#v, %v, want %#v", text, got["k"], err, want)
		}
	}
}

func TestMergesAreShallowAndOwnKeysWin(t *testing.T) {
	got, err := Decode([]byte("a: &a {x: 1, m: {p: 1}}\nb:\n  m: {q: 2}\n  <<: *a\n"))
	if want := "{m: {q: 2}, x: 1}"; err != nil || Inline(got["b"]) != want {
		t.Errorf("got %s, %v, want %s", Inline(got["b"]), err, want)
	}
}

func TestEmptyFiles(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "\xef\xbb\xbf", "{}"} {
		if got, err := Decode([]byte(text)); err != nil || got == nil || len(got) != 0 {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
}

func TestErrorsGiveAPlaceAndNoContent(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	chain := "a0: &a0 [x]\n"
	for i := 1; i < 120; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\np: *hunter2":                  "line 2, column 4: a value starts with *",
		"a: 1\np: !hunter2":                  "line 2, column 4: a value starts with !",
		"p: !!int hunter2":                   "line 1, column 4: a value starts with !",
		"hunter2: 1\nhunter2: 2":             "line 2, column 1: a key is given twice",
		"a: 1\n---\np: hunter2":              "line 2, column 1: a second YAML document",
		"a:\n\tp: hunter2":                   "line 2, column 1: not valid YAML: the line is indented with a tab",
		"a: 1\np: 'hunter2\nb: 2\n":          "line 2, column 4: not valid YAML",
		"a: 1\np: hunter2\xe9 x\n":           "line 2, column 12: a control character",
		"a: &x [*x]":                         "line 1, column 8: an alias refers",
		"p: {{hunter2}}":                     "line 1, column 5: a key is a list or a mapping",
		"hunter2":                            "not a mapping",
		"a: &a {x: 1}\nb: {<<: [*a, *a]}":    "two mappings",
		"a: " + strings.Repeat("[", 100_000): "nested deeper",
		strings.Repeat("a,", MaxEntries+1):   "entries",
		bomb:                                 "aliases expand",
		chain:                                "nested deeper",
	} {
		_, err := Decode([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestEncode(t *testing.T) {
	got, err := Encode(map[string]any{
		"master": []string{"192.0.2.1", "[::1]:4506"}, "id": "0123", "port": 4506, "none": map[string]any{},
		"grains": map[string]any{"on": "yes", "v": Spelled("3006.10"), "at": "12:30",
			"l": []any{map[string]any{"a": nil, "b": []any{true}}}},
	})
	want := `grains:
  at: "12:30"
  l:
    - a: null
      b:
        - true
  "on": "yes"
  v: "3006.10"
id: "0123"
master:
  - 192.0.2.1
  - "[::1]:4506"
none: {}
port: 4506
`
	if err != nil || string(got) != want {
		t.Errorf("got %v\n%s", err, got)
	}
	for _, bad := range []any{"\xff", n("1\nid: x"), struct{}{}, map[string]any{strings.Repeat("k", 2000): 1}} {
		if _, err := Encode(map[string]any{"k": bad}); err == nil {
			t.Errorf("%T was encoded", bad)
		}
	}
}

func TestEncodeReadsBack(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-+0-9:._exb<=~ #]{0,6}|yes|No|null`))
	var value func(depth int) *rapid.Generator[any]
	value = func(depth int) *rapid.Generator[any] {
		kinds := []*rapid.Generator[any]{text.AsAny(), rapid.SampledFrom([]any{nil, true, n("-3"), n("1.5"), n("1.0e+20"), n("1e999")})}
		if depth > 0 {
			kinds = append(kinds, rapid.SliceOfN(value(depth-1), 0, 3).AsAny(), rapid.MapOfN(text, value(depth-1), 0, 3).AsAny())
		}
		return rapid.OneOf(kinds...)
	}
	settings := rapid.MapOfN(text, value(3), 0, 4)
	for seed := range 500 {
		want := settings.Example(seed)
		data, err := Encode(want)
		if err != nil {
			t.Fatal(err)
		}
		for _, data := range [][]byte{data, []byte(Inline(want))} {
			if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) || !Equal(got, want) {
				t.Fatalf("%s\nread back as %#v, %v", data, got, err)
			}
		}
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b any
		want bool
	}{
		{n("1"), n("1.0"), true},
		{n("1"), "1", false},
		{n("1"), true, false},
		{nil, "", false},
		{Spelled("3006.10"), "3006.10", true},
		{Spelled("3006.10"), n("3006.1"), true},
		{Spelled("52:54:00:12:34:56"), n("41135085296"), true},
		{Spelled("3006.10"), "3006.1", false},
		{Spelled("3006.10"), []any{}, false},
		{"3006.10", n("3006.1"), false},
		{[]string{"a", "b"}, []any{"a", "b"}, true},
		{[]any{"a", "b"}, []any{"b", "a"}, false},
		{map[string]any{"on": 1, "010": 2}, map[string]any{"true": 1, "10": 2}, true},
		{map[string]any{"a": nil}, map[string]any{"b": nil}, false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("Equal(%#v, %#v) is not %v", c.a, c.b, c.want)
		}
	}
}

func TestMergedKeysComeInSaltsOrder(t *testing.T) {
	root, _ := Parse([]byte("{own: 1, <<: [{a: 1}, {b: 1}]}"), func(int, int) Place { return Place{} })
	var got []string
	for _, pair := range root.Pairs {
		got = append(got, pair.Key.Text)
	}
	if want := []string{"b", "a", "own"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
