package repos

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

//go:embed scripts
var scripts embed.FS

// workshop is a temporary directory with a GnuPG home beside it.
type workshop struct{ dir, gnupg string }

// build runs work in a new workshop, and returns the files that it leaves, below prefix.
func build(prefix string, work func(workshop) error) (Files, error) {
	root, err := os.MkdirTemp("", "repos-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(root)
	w := workshop{dir: filepath.Join(root, "work"), gnupg: root}
	if err := os.Mkdir(w.dir, 0o755); err != nil {
		return nil, err
	}
	defer func() { _ = w.run("", "gpgconf", "--kill", "gpg-agent") }()
	if err := work(w); err != nil {
		return nil, err
	}
	files := Files{}
	tree := os.DirFS(w.dir)
	return files, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[prefix+path], err = fs.ReadFile(tree, path)
		}
		return err
	})
}

// buildSigned is build with the signing key at hand, and published in the result.
func buildSigned(prefix string, work func(workshop) error) (Files, error) {
	key, err := signingKey()
	if err != nil {
		return nil, err
	}
	files, err := build(prefix, func(w workshop) error {
		if err := w.run(string(key["secret"]), "gpg", "--batch", "--import"); err != nil {
			return err
		}
		return work(w)
	})
	return files.With(Files{KeyPath: key["public"]}), err
}

func newKey() (Files, error) {
	return build("", func(w workshop) error { return w.script("key.sh") })
}

var signingKey = sync.OnceValues(newKey)

func (w workshop) script(name string, args ...string) error {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		return err
	}
	return w.run("", "sh", append([]string{"-c", string(text), name}, args...)...)
}

func (w workshop) run(input, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdin = w.dir, strings.NewReader(input)
	cmd.Env = append(os.Environ(), "GNUPGHOME="+w.gnupg, "HOME="+w.gnupg, "LC_ALL=C")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (the tools are listed in scripts/deps/install.apt): %w\n%s", program, err, output)
	}
	return nil
}
