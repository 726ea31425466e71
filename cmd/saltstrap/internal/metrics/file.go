package metrics

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// File is the path of a file that readers only ever see whole.
type File string

// Prepare checks that path can be replaced. It follows a symlink.
func Prepare(path string) (File, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// A rename would put a file in the place of a device or a pipe.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	next, err := File(path).createNext()
	if err != nil {
		return "", fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	return File(path), errors.Join(next.Close(), os.Remove(next.Name()))
}

// createNext picks a name that node_exporter passes over: it reads only *.prom.
func (f File) createNext() (*os.File, error) {
	return os.CreateTemp(filepath.Dir(string(f)), ".saltstrap-*.tmp")
}

// Replace makes text the file's content. Anybody may read it, since node_exporter has a user of its own.
func (f File) Replace(text string) error {
	next, err := f.createNext()
	if err != nil {
		return err
	}
	_, err = next.WriteString(text)
	if err = errors.Join(err, next.Chmod(0o644), next.Sync(), next.Close()); err == nil {
		err = os.Rename(next.Name(), string(f))
	}
	if err != nil {
		_ = os.Remove(next.Name()) // The first error is the one that matters.
	}
	return err
}
