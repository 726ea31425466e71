package testbed

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

func hostEnv() []string {
	return []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "USER=root", "LANG=C.UTF-8"}
}

// Command prepares a program to run on the host as root, without SSH.
func (h *Host) Command(name string, args ...string) *exec.Cmd {
	return h.command(context.Background(), name, args...)
}

func (h *Host) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	s := h.current()
	if s == nil {
		return &exec.Cmd{Path: name, Err: fmt.Errorf("%s is off", h.Name)}
	}
	enter := []string{
		"--target", fmt.Sprint(s.init.Pid), "--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup",
		"setpriv", dropCapabilities, name,
	}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	cmd.Env = hostEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	h.cgroup.adopt(cmd.SysProcAttr)
	return cmd
}

// Try runs a script under sh -e as root, with args as $1 and so on. It returns
// stdout and stderr together, trimmed. Background processes keep running.
func (h *Host) Try(script string, args ...string) (string, error) {
	// A pipe would stay open for as long as a background process lives.
	output, err := os.CreateTemp(scratchDir(), "output")
	if err != nil {
		return "", err
	}
	defer os.Remove(output.Name())
	defer output.Close()

	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	cmd := h.command(ctx, "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	runErr := cmd.Run()
	text, err := os.ReadFile(output.Name())
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(text)), runErr
}

// Run is Try for a script that must succeed.
func (h *Host) Run(script string, args ...string) string {
	h.bed.t.Helper()
	out, err := h.Try(script, args...)
	if err != nil {
		h.bed.t.Fatalf("on %s: %s\n%v\n%s", h.Name, script, err, out)
	}
	return out
}

// onDisk prepares a file command, which works while the host is off too.
func (h *Host) onDisk(args ...string) *exec.Cmd {
	if h.Up() {
		return h.Command(args[0], args[1:]...)
	}
	return tool("chroot", append([]string{h.root()}, args...)...)
}

// WriteFile writes a file as root, making its directories.
func (h *Host) WriteFile(path, content string, mode fs.FileMode) {
	h.bed.t.Helper()
	cmd := h.onDisk("sh", "-ec", `mkdir -p "${0%/*}/"; cat >"$0"; chmod "$1" "$0"`, path, fmt.Sprintf("%o", mode.Perm()))
	cmd.Stdin = strings.NewReader(content)
	h.bed.check(run(cmd))
}

// ReadFile returns a file's exact content.
func (h *Host) ReadFile(path string) string {
	h.bed.t.Helper()
	content, err := h.onDisk("cat", path).Output()
	if err != nil {
		h.bed.t.Fatalf("cannot read %s on %s: %v", path, h.Name, err)
	}
	return string(content)
}

// Exists reports whether the host has a file or directory.
func (h *Host) Exists(path string) bool {
	return h.onDisk("test", "-e", path).Run() == nil
}

// Upload copies a file or directory of this machine to path on the host.
func (h *Host) Upload(local, path string) {
	h.bed.t.Helper()
	h.Run(`mkdir -p "${1%/*}/"`, path)
	// Resolved on the host, since an absolute link would lead out of its root here.
	target := fmt.Sprintf("/proc/%d/root%s", h.current().init.Pid, h.Run(`realpath "$1"`, path))
	h.bed.check(run(tool("cp", "-RLT", "--preserve=mode", local, target)))
}

// Saltstrap prepares a saltstrap command that runs on the host, as root with
// the operator's SSH key.
func (h *Host) Saltstrap(args ...string) *exec.Cmd {
	h.bed.t.Helper()
	const path = "/usr/local/bin/saltstrap"
	if !h.Exists(path) {
		h.Upload(h.bed.Key, "/root/.ssh/id_ed25519")
		h.Upload(h.bed.Binary(), path)
	}
	return h.Command(path, args...)
}
