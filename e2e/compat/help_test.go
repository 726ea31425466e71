package compat_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

var (
	verbLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*(?: [a-z]+)?) {2,}\S`)
	// flagLine captures the short form, the name and whether it takes a value.
	flagLine = regexp.MustCompile(`(?m)^  (-\w, )?(--[a-z-]+)( [A-Z])?`)
	exitLine = regexp.MustCompile(`(?m)^  \d+ `)
)

func TestVerbsFlagsAndExitCodesRemain(t *testing.T) {
	before, now := releasedProgram(t), testbed.NewStandIn(t).Binary()
	help := func(program, verb string) string {
		page, err := exec.Command(program, strings.Fields("help "+verb)...).Output()
		if err != nil {
			t.Fatalf("%s help %s: %v", program, verb, err)
		}
		return string(page)
	}
	flags := func(program, verb string) (found []string) {
		for _, flag := range flagLine.FindAllStringSubmatch(help(program, verb), -1) {
			found = append(found, fmt.Sprintf("%s (value: %v)", flag[2], flag[3] != ""), flag[1]+flag[2])
		}
		return found
	}
	overview := help(before, "")
	verbs, codes, checked := verbLine.FindAllStringSubmatch(overview, -1), exitLine.FindAllString(overview, -1), 0
	for _, verb := range verbs {
		today := flags(now, verb[1])
		for _, flag := range flags(before, verb[1]) {
			// A flag may have gained a short form.
			if checked++; !slices.ContainsFunc(today, func(other string) bool { return strings.HasSuffix(other, flag) }) {
				t.Errorf("%s has lost %s", verb[1], flag)
			}
		}
	}
	for _, code := range codes {
		if !slices.Contains(exitLine.FindAllString(help(now, ""), -1), code) {
			t.Errorf("the exit code %q is gone", code)
		}
	}
	if len(verbs) != 15 || len(codes) != 5 || checked < 300 {
		t.Errorf("the released help was misread: %d verbs, %d exit codes, %d checks of flags", len(verbs), len(codes), checked)
	}
}

// find lists what a pattern matches in a tree's Go files, tests left out. It fails if that is nothing.
func find(t *testing.T, pattern string, dirs ...string) []string {
	t.Helper()
	found, err := exec.Command("grep", append([]string{"-rhoP", "--include=*.go", "--exclude=*_test.go", pattern}, dirs...)...).Output()
	if err != nil {
		t.Fatalf("looking for %s: %v", pattern, err)
	}
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(found))))
}

func TestErrorCodesRemain(t *testing.T) {
	today := find(t, `Code = "\K[a-z-]+`, "../../internal/fault")
	for _, code := range find(t, `fault\.(New|Script)\("\K[a-z-]+`, releasedTree(t)) {
		if !slices.Contains(today, code) {
			t.Errorf("the error code %s is gone", code)
		}
	}
}

// This reaches the documents whose types are not exported, such as that of validate.
func TestJSONNamesRemain(t *testing.T) {
	const tag = `json:"\K[\w-]+`
	today := find(t, tag, "../../cmd", "../../mapfile", "../../provision", "../../internal")
	for _, name := range find(t, tag, releasedTree(t)+"/cmd", releasedTree(t)+"/mapfile", releasedTree(t)+"/provision") {
		if !slices.Contains(today, name) {
			t.Errorf("the JSON field %s is gone", name)
		}
	}
}
