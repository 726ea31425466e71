package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var cacheDir = func() string {
	if os.Geteuid() == 0 {
		return "/var/cache/saltstrap-test"
	}
	return filepath.Join(os.TempDir(), fmt.Sprint("saltstrap-test-", os.Geteuid()))
}()

// scratchDir is a tmpfs that only this sandbox sees.
func scratchDir() string { return filepath.Join(cacheDir, "scratch") }

// locked runs do while no other process holds the cache entry of that name.
func locked(name string, do func() error) error {
	if err := os.MkdirAll(cacheDir, 0o755); err != nil {
		return err
	}
	lock, err := os.Create(filepath.Join(cacheDir, name+".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return do()
}

// cached returns the directory that build fills, once for the same inputs.
// An interrupted build is never taken for a finished one.
func cached(kind string, inputs []string, build func(dir string) error) (string, error) {
	digest := sha256.Sum256([]byte(strings.Join(inputs, "\x00")))
	name := fmt.Sprintf("%s-%x", kind, digest[:6])
	dir := filepath.Join(cacheDir, name)
	return dir, locked(name, func() error {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		partial := dir + ".partial"
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		if err := os.Mkdir(partial, 0o755); err != nil {
			return err
		}
		if err := build(partial); err != nil {
			return fmt.Errorf("building %s: %w", dir, err)
		}
		return os.Rename(partial, dir)
	})
}

// An image is a stack of overlay layers, topmost first.
type image []string

// The releases of Debian that hosts run.
const (
	bookworm = "bookworm"
	trixie   = "trixie"
)

// baseImage is Debian as a test host, with what Salt's packages need.
func baseImage(suite string) (image, error) {
	root, err := cached("debian", []string{scriptText("debian.sh"), suite}, func(dir string) error {
		return run(online(script("debian.sh", dir, suite)))
	})
	if err != nil {
		return nil, err
	}
	plain := image{root}
	if suite == unstable { // Its smallest system has no useradd.
		if plain, err = plain.with([]string{"passwd"}); err != nil {
			return nil, err
		}
	}
	prepared, err := plain.extend("prepare.sh", "")
	if err != nil {
		return nil, err
	}
	return prepared.with(chosen().depends)
}

// with adds Debian packages, given as apt-get satisfy takes them.
func (i image) with(packages []string) (image, error) {
	if len(packages) == 0 {
		return i, nil
	}
	return i.extend("install.sh", strings.Join(slices.Compact(slices.Sorted(slices.Values(packages))), ", "))
}

// extend adds a layer of what a script changes. The script runs offline inside
// the image, and finds what is needed to satisfy depends in /debs.
func (i image) extend(scriptName, depends string) (image, error) {
	return i.layer([]string{depends}, []string{"sh", "-c", scriptText(scriptName)}, func(root string) error {
		if depends == "" {
			return nil
		}
		download := online(script("download.sh", filepath.Join(cacheDir, "apt", filepath.Base(i[len(i)-1])), root, depends))
		return locked("apt", func() error { return run(download) })
	})
}

// layer adds what a command changes inside the image, after supply has put the inputs there.
func (i image) layer(inputs, command []string, supply func(root string) error) (image, error) {
	layer, err := cached("layer", slices.Concat(inputs, command, i), func(dir string) error {
		root, work := dir+".root", dir+".work"
		defer os.RemoveAll(work)
		defer os.Remove(root)
		if err := i.mount(dir, work, root); err != nil {
			return err
		}
		defer unmount(root)
		if err := supply(root); err != nil {
			return err
		}
		return run(contain(root, command...))
	})
	return append(image{layer}, i...), err
}

func (i image) mount(upper, work, root string) error {
	for _, dir := range []string{upper, work, root} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", strings.Join(i, ":"), upper, work)
	return os.NewSyscallError("mount overlay", syscall.Mount("overlay", root, "overlay", 0, options))
}

// unmount cannot leak: the mount ends with the sandbox in any case.
func unmount(dir string) { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }

// goBuild builds a static program of this module and returns a copy that no
// other test process replaces.
func goBuild(pkg string) (string, error) {
	name := filepath.Base(pkg)
	shared := filepath.Join(cacheDir, name)
	parent := scratchDir()
	if errUnavailable != nil {
		parent = ""
	}
	dir, err := os.MkdirTemp(parent, name)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), locked(name, func() error {
		build := online(tool("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", shared, pkg))
		build.Env = append(build.Env, "CGO_ENABLED=0")
		if err := run(build); err != nil {
			return err
		}
		return run(tool("install", "-m755", shared, dir))
	})
}
