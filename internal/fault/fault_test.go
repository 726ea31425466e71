package fault_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"saltstrap/internal/fault"
)

func TestContextKeepsCodeHintAndCause(t *testing.T) {
	err := fmt.Errorf("master m1: %w", fault.New("timeout", "no answer: %w", io.EOF).WithHint("wait"))
	got := fault.From(err)
	if got.Code != "timeout" || got.Cause != "master m1: no answer: EOF" || got.Hint != "wait" || !errors.Is(got, io.EOF) {
		t.Errorf("got %+v", got)
	}
	if got := fault.From(io.EOF); !fault.Is(got, fault.Unexpected) || got.Hint == "" {
		t.Errorf("an unclassified error gave %+v", got)
	}
}

func TestEveryCodeIsInTheDocs(t *testing.T) {
	docs := readAll(t, "docs", ".md")
	codes := regexp.MustCompile(`Code = "([a-z-]+)"`).FindAllStringSubmatch(readAll(t, "internal/fault", "codes.go"), -1)
	if len(codes) < 50 {
		t.Fatalf("found only %d codes", len(codes))
	}
	for _, match := range codes {
		if !strings.Contains(docs, "`"+match[1]+"`") {
			t.Errorf("no page explains the code %s", match[1])
		}
	}
}

func readAll(t *testing.T, dir, suffix string) string {
	t.Helper()
	var all strings.Builder
	root := os.DirFS("../..")
	err := fs.WalkDir(root, dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, path)
		all.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}
