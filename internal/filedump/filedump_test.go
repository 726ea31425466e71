package filedump_test

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"saltstrap/internal/filedump"
)

type files = map[string]string

// dump runs a script in a directory that holds the files.
func dump(t *testing.T, given files, script string, args ...string) filedump.Dump {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", filedump.Functions + script, "sh"}, args...)...)
	cmd.Dir = t.TempDir()
	for name, text := range given {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return filedump.Parse(string(output))
}

func TestNoFilePosesAsAFactOrAnotherFile(t *testing.T) {
	want := files{"empty": "", "a b=c": "pid=2\nfile empty\n|x\\n\n\n\xff\r\n", "unended": "last\n"}
	given := maps.Clone(want)
	given["unended"], given["two\nlines"] = "last", "x"
	got := dump(t, given, `mkdir directory; echo pid=1=1; dump_files '*' missing`)
	if !maps.Equal(got.Files, want) || !maps.Equal(got.Facts, files{"pid": "1=1"}) {
		t.Errorf("got %q and %q", got.Files, got.Facts)
	}
}

func TestConfigurationKeepsItsLineNumbers(t *testing.T) {
	got := dump(t, files{"minion": "# one\n\nid: web # three\n  # four\n#five\n"}, "dump_config minion")
	if want := (files{"minion": "\n\nid: web # three\n  # four\n"}); !maps.Equal(got.Files, want) {
		t.Errorf("got %q", got.Files)
	}
}

func TestAPrivateKeyInAPublicKeysFileIsNotPrinted(t *testing.T) {
	const begin, rest = "-----BEGIN RSA PRIVATE KEY-----\n", "secret\n-----END RSA PRIVATE KEY-----\n"
	got := dump(t, files{"minion.pub": begin + rest, "other.conf": begin + rest}, "dump_files '*'")
	if want := (files{"minion.pub": begin, "other.conf": begin + rest}); !maps.Equal(got.Files, want) {
		t.Errorf("got %q", got.Files)
	}
}

func TestLiteralMatchesOnlyItself(t *testing.T) {
	given := files{"a*": "", "a?": "", "a[b]": "", "ab": ""}
	for name := range given {
		if got := dump(t, given, `dump_files "$1"`, filedump.Literal(name)); !maps.Equal(got.Files, files{name: ""}) {
			t.Errorf("%s matches %q", name, got.Files)
		}
	}
}

func TestTime(t *testing.T) {
	want := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	for stamp, want := range map[string]time.Time{"2026-01-02 03:04:05.000000006 +0000": want, "2026-01-02 03:04:05.000000006": want, "": {}} {
		if got := filedump.Time(stamp); !got.Equal(want) {
			t.Errorf("%q gives %v", stamp, got)
		}
	}
}
