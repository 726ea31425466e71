package mapfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func TestFilesThatWeMayNotRead(t *testing.T) {
	for file, wantError := range map[string]bool{"master": false, "master.d": false, "cloud": true, "cloud.profiles.d": true} {
		options := files{"master": "", "master.d/a.conf": "", "cloud": "", "cloud.profiles.d/a.conf": "", "map": "g: [a]"}.write(t,
			Options{Masters: []string{"m"}})
		err := filepath.WalkDir(filepath.Dir(options.ConfigDir),
			func(path string, _ os.DirEntry, _ error) error { return os.Chmod(path, 0o755) })
		closed := filepath.Join(options.ConfigDir, file)
		same(t, errors.Join(err, os.Chmod(closed, 0)), nil)

		fleet, err := loadUnprivileged(options)
		same(t, os.Chmod(closed, 0o700), nil)
		if wantError {
			same(t, describe(problemsOf(t, err), options.ConfigDir), file+": cannot be read: permission denied ()\n")
		} else if err != nil || len(fleet.Warnings) != 1 {
			t.Errorf("%s: got %+v, %v, want one warning", file, fleet, err)
		}
	}
}

// loadUnprivileged makes permissions count for root too.
func loadUnprivileged(options Options) (*Fleet, error) {
	const nobody = 65534
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = syscall.Setfsuid(nobody)
	defer func() { _ = syscall.Setfsuid(os.Geteuid()) }()
	return Load(options)
}
