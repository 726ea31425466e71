package fault_test

import (
	"os"
	"regexp"
	"testing"
)

func TestTroubleshootingListsExactlyTheCodes(t *testing.T) {
	count := func(path, line string) map[string]int {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		found := map[string]int{}
		for _, part := range regexp.MustCompile(line).FindAll(content, -1) {
			for _, code := range regexp.MustCompile("[\"`]([a-z-]+)[\"`]").FindAllSubmatch(part, -1) {
				found[string(code[1])]++
			}
		}
		return found
	}
	defined := count("codes.go", `Code = ".*"`)
	listed := count("../../docs/troubleshooting.md", `(?m)^\|[^|]*`)
	if len(defined) == 0 {
		t.Fatal("no code was found")
	}
	for code := range defined {
		if defined[code] != 1 || listed[code] != 1 {
			t.Errorf("%s is defined %d times, and is %d times in the first column of docs/troubleshooting.md", code, defined[code], listed[code])
		}
	}
	for code := range listed {
		if defined[code] == 0 {
			t.Errorf("docs/troubleshooting.md lists %s, which is not in codes.go", code)
		}
	}
}
