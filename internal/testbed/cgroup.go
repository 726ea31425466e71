package testbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cgroupVariable names the sandbox's cgroup, which holds a cgroup for each host.
const cgroupVariable = "SALTSTRAP_TESTBED_CGROUP"

// newSandboxCgroup makes an empty cgroup below that of this process. A process of its own removes it, so that
// it goes even if this one is killed. No controller is enabled, and no other cgroup is changed.
func newSandboxCgroup() (dir string, remove func(), err error) {
	keeper := script("cgroup.sh")
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lifeline, err := keeper.StdinPipe()
	if err != nil {
		return "", nil, err
	}
	output, err := keeper.StdoutPipe()
	if err != nil {
		return "", nil, err
	}
	keeper.Stderr = keeper.Stdout
	if err := keeper.Start(); err != nil {
		return "", nil, err
	}
	remove = func() {
		lifeline.Close()
		_ = keeper.Wait() // Nothing more can be done about a cgroup that stays.
	}
	said, err := io.ReadAll(output)
	dir = strings.TrimSpace(string(said))
	if _, statErr := os.Stat(dir); err != nil || statErr != nil {
		remove()
		return "", nil, fmt.Errorf("test hosts need a writable cgroup2 hierarchy: %s", dir)
	}
	return dir, remove, nil
}

// A cgroup holds all processes of one host, which sees it as the root.
type cgroup struct{ dir *os.File }

func newCgroup(name string) (cgroup, error) {
	path := filepath.Join(os.Getenv(cgroupVariable), name)
	if err := os.Mkdir(path, 0o755); err != nil {
		return cgroup{}, err
	}
	dir, err := os.Open(path)
	return cgroup{dir}, err
}

// adopt makes a process start in the cgroup.
func (c cgroup) adopt(process *syscall.SysProcAttr) {
	process.UseCgroupFD, process.CgroupFD = true, int(c.dir.Fd())
}

// cpuTime is what the host has used in all its boots.
func (c cgroup) cpuTime() time.Duration {
	text, _ := os.ReadFile(filepath.Join(c.dir.Name(), "cpu.stat")) // It is only for the log.
	line, _, _ := strings.Cut(string(text), "\n")
	microseconds, _ := strconv.Atoi(strings.TrimPrefix(line, "usage_usec "))
	return time.Duration(microseconds) * time.Microsecond
}

// clear removes the cgroups that the host's systemd has made.
func (c cgroup) clear() error { return removeCgroupsBelow(c.dir.Name()) }

// remove cannot leak: what is still busy goes with the sandbox's cgroup.
func (c cgroup) remove() {
	c.dir.Close()
	_ = os.Remove(c.dir.Name())
}

func removeCgroupsBelow(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			child := filepath.Join(dir, entry.Name())
			err = errors.Join(err, removeCgroupsBelow(child), os.Remove(child))
		}
	}
	return err
}
