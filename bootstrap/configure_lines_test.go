package bootstrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
)

func TestLinesOfAnotherFile(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "it's mine.conf")
	shell := func(text string, args ...string) (string, error) {
		cmd := exec.Command("sh", append([]string{"-ec", text, "sh"}, args...)...)
		cmd.Env = append(os.Environ(), "comment_mark="+saltconf.CommentMark,
			"drop_in_file="+dir+"/ours.conf", "pki_dir="+dir+"/pki", "cache_dir="+dir, "sign_key_file="+dir+"/sign.pub")
		said, err := cmd.CombinedOutput()
		return string(said), err
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(text string) {
		must(os.WriteFile(file, []byte(text), 0o600))
	}
	configure := func(setup model.Setup, want string) error {
		t.Helper()
		_, err := shell(script("files", "configure"), lineEdits(setup)...)
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("the file holds %q, want %q: %v", got, want, err)
		}
		return err
	}
	must(os.WriteFile(file+".new", nil, 0o600))
	for _, text := range []string{
		"# é\n\nmaster:\n  # old\n  - a\n  - 'b & \\1'\nuser:   salt",
		"id: x\r\n\r\nmaster: a\r\n# end\r\n\n\n",
		saltconf.CommentMark + "id: x\nmaster: a\n",
	} {
		write(text)
		dump, err := shell(filedump.Functions+`dump_config "$1"`, file)
		must(err)
		seen := filedump.Parse(dump).Files[file]
		lines := saltconf.LinesOf(seen, "master")
		edit := []model.FileLines{{File: file, Lines: lines, Digest: saltconf.Digest(saltconf.CommentOut(seen, lines))}}
		commented := saltconf.CommentOut(text, lines)
		if strings.Contains(commented, "\nmaster") {
			t.Fatalf("%q becomes %q", text, commented)
		}
		for range 2 {
			if err := configure(model.Setup{CommentOut: edit}, commented); err != nil {
				t.Error(err)
			}
		}
		for range 2 {
			if err := configure(model.Setup{Restore: edit}, text); err != nil {
				t.Error(err)
			}
		}
		edited := text + "\nlog_level: info\n"
		write(edited)
		must(os.Remove(dir + "/pki"))
		if configure(model.Setup{CommentOut: edit}, edited) == nil {
			t.Error("a file that was edited after the plan is not refused")
		}
		if _, err := os.Stat(dir + "/pki"); err == nil {
			t.Error("the refusal came after something was written")
		}
		// A rollback must get past a file that could not be written.
		before, _ := os.Stat(file)
		err = configure(model.Setup{Restore: edit}, edited)
		if after, _ := os.Stat(file); err != nil || !os.SameFile(before, after) {
			t.Errorf("a file with nothing to restore was replaced: %v", err)
		}
	}
	if _, err := os.Stat(file + ".new"); err != nil {
		t.Errorf("the administrator's own copy is gone: %v", err)
	}
}
