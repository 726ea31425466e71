// Package wholefile replaces a file so that readers only ever see it whole.
package wholefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// File is the path of a file that can be replaced.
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

// Replace makes what write writes the file's content.
func (f File) Replace(mode os.FileMode, write func(io.Writer) error) error {
	next, err := f.createNext()
	if err != nil {
		return err
	}
	if err = errors.Join(write(next), next.Chmod(mode), next.Sync(), next.Close()); err == nil {
		err = os.Rename(next.Name(), string(f))
	}
	if err != nil {
		_ = os.Remove(next.Name()) // The first error is the one that matters.
	}
	return err
}
