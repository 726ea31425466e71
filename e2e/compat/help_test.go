package compat_test

import (
	"fmt"
	"os"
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
	exitLine = regexp.MustCompile(`(?m)^  (\d+) +\w+`)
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
		if !strings.Contains(help(now, ""), code) {
			t.Errorf("the exit code %q is gone", code)
		}
	}
	if len(verbs) != 15 || len(codes) != 5 || checked < 300 {
		t.Errorf("the released help was misread: %d verbs, %d exit codes, %d checks of flags", len(verbs), len(codes), checked)
	}
}

func TestErrorCodesRemain(t *testing.T) {
	codes, err := os.ReadFile("../../internal/fault/codes.go")
	if err != nil {
		t.Fatal(err)
	}
	raised, err := exec.Command("grep", "-rhoP", "--include=*.go", "--exclude=*_test.go", `fault\.(New|Script)\(\K"[a-z-]+"`, releasedTree(t)).Output()
	if err != nil {
		t.Fatal(err)
	}
	for code := range strings.FieldsSeq(string(raised)) {
		if !strings.Contains(string(codes), code) {
			t.Errorf("the error code %s is gone", code)
		}
	}
}
