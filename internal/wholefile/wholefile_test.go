package wholefile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsReplacedWholeThroughALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "saltstrap.prom"), filepath.Join(dir, "link")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(target, []byte("old\n"), 0o600))
	must(os.Symlink(target, link))
	reader, err := os.Open(target)
	must(err)
	defer reader.Close()

	file, err := Prepare(link)
	must(err)
	must(file.Replace(0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "new\n")
		return err
	}))

	var seen string
	_, err = fmt.Fscan(reader, &seen)
	must(err)
	now, _ := os.ReadFile(target)
	info, _ := os.Stat(target)
	if entries, _ := os.ReadDir(dir); seen != "old" || string(now) != "new\n" || info.Mode() != 0o644 || len(entries) != 2 {
		t.Errorf("an open reader saw %q; the file holds %q with mode %v, among %v", seen, now, info.Mode(), entries)
	}
}
