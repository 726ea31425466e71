package jinja

import (
	"bytes"
	"encoding/json"
	"testing"

	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestSaltRendersTheCasesAlike(t *testing.T) {
	oracle := testbed.New(t, testbed.SaltVersion(testbed.Salt3008)).Oracle()
	oracle.Upload("testdata/oracle.py", "/oracle.py")
	cases := examples(t)
	var request []map[string]any
	for _, e := range cases {
		request = append(request, map[string]any{"Source": e.Source, "TrimBlocks": e.TrimBlocks, "LstripBlocks": e.LstripBlocks,
			"AllowUndefined": e.AllowUndefined})
	}
	input, err := json.Marshal(map[string]any{"Files": testFiles, "Cases": request})
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	python := oracle.Command(testbed.SaltPython, "/oracle.py")
	python.Stdin, python.Stderr = bytes.NewReader(input), &stderr
	output, err := python.Output()
	var results []*string
	if err != nil || json.Unmarshal(output, &results) != nil || len(results) != len(cases) {
		t.Fatalf("%v\n%s\n%s", err, output, &stderr)
	}
	for i, e := range cases {
		switch got := results[i]; {
		case got == nil && !e.fails:
			t.Errorf("Salt refuses %s", e.Source)
		case got != nil && (e.fails || *got != e.want):
			t.Errorf("%s\nSalt gives %q\nand not %q", e.Source, *got, e.want)
		}
	}
}
