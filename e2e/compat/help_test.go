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
	verbLine = regexp.MustCompile(`(?m)^  ((?:keys )?[a-z][a-z-]*) +\S`)
	// flagLine captures the short form, the name and whether it takes a value.
	flagLine = regexp.MustCompile(`(?m)^  (-\w, )?(--[a-z-]+)( [A-Z])?`)
	exitLine = regexp.MustCompile(`(?m)^  \d+ `)
)

func TestVerbsFlagsAndExitCodesRemain(t *testing.T) {
	before, now := latest.program(t), testbed.NewStandIn(t).Binary()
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
	listed, _, _ := strings.Cut(overview, "Examples:")
	verbs, codes, checked := verbLine.FindAllStringSubmatch(listed, -1), exitLine.FindAllString(overview, -1), 0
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
	if len(verbs) != 18 || len(codes) != 6 || checked < 500 {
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

func TestNamesThatProgramsReadRemain(t *testing.T) {
	for what, where := range map[string]struct{ pattern, dir string }{
		"error code": {`Code = "\K[a-z-]+`, "internal/fault"},
		"action":     {`^\t[A-Z]\w* += "\K[a-z-]+(?="$)`, "provision/internal/plan"},
		"metric":     {`gauge\("\K\w+`, "cmd"},
	} {
		today := find(t, where.pattern, "../../"+where.dir)
		for _, name := range find(t, where.pattern, latest.tree(t)+"/"+where.dir) {
			if !slices.Contains(today, name) {
				t.Errorf("the %s %s is gone", what, name)
			}
		}
	}
}

// This reaches the documents whose types are not exported, and the formats that are stored.
func TestJSONNamesRemain(t *testing.T) {
	names := func(tree string) []string {
		return find(t, `json:"\K[\w-]+`, tree+"/cmd", tree+"/mapfile", tree+"/provision", tree+"/internal")
	}
	today := names("../..")
	// These were in a watcher's reply, which left them out, since they were never true of its master.
	neverWritten := []string{"no_calls", "no_dates", "no_preseed"}
	for _, name := range names(latest.tree(t)) {
		if !slices.Contains(today, name) && !slices.Contains(neverWritten, name) {
			t.Errorf("the JSON field %s is gone", name)
		}
	}
}
