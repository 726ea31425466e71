package testbed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// rebootStatus is how a host's init exits after the host's own reboot command.
const rebootStatus = 10

// A system is one boot of a host.
type system struct {
	init *os.Process
	// proceed takes the line on which systemd starts.
	proceed io.Writer
	gone    chan struct{}
}

// dropCapabilities is the option of setpriv that takes away what would reach the kernel that all hosts share.
// sudo complains without audit_write.
const dropCapabilities = "--bounding-set=-sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog,-audit_control,-audit_read"

// contain prepares a command that runs under root in namespaces of its own.
func contain(root string, args ...string) *exec.Cmd {
	return asInit(root, append([]string{"tini", "--"}, args...)...)
}

// asInit is contain for a command that can be PID 1.
func asInit(root string, args ...string) *exec.Cmd {
	cmd := script("contain.sh", append([]string{root, "setpriv", dropCapabilities}, args...)...)
	cmd.Env = hostEnv()
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID |
			syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWCGROUP,
	}
	return cmd
}

func (h *Host) powerOn() error {
	cmd := contain(h.root(), "/sbin/init")
	if h.settings.systemd {
		if err := checkInotify(); err != nil {
			return err
		}
		cmd = asInit(h.root(), "sh", "-c", scriptText("boot.sh"))
	}
	h.cgroup.adopt(cmd.SysProcAttr)
	proceed, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	console, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	if line, _ := bufio.NewReader(console).ReadString('\n'); line != "up\n" {
		return fmt.Errorf("%s did not boot: %s", h.Name, line)
	}
	booted := &system{init: cmd.Process, proceed: proceed, gone: make(chan struct{})}
	h.setRunning(booted)
	go h.supervise(cmd, booted)
	return h.plugIn(cmd.Process.Pid)
}

func (h *Host) plugIn(pid int) error {
	plug := tool("ip", "link", "add", "name", h.port(), "up", "master", "bridge0", "type", "veth",
		"peer", "name", "eth0", "address", h.mac(), "netns", fmt.Sprint(pid))
	if err := run(plug); err != nil {
		return err
	}
	configure := h.Command("sh", "-ec", "hostname \"$0\"; ip -batch -", h.Name)
	configure.Stdin = strings.NewReader(fmt.Sprintf(`link set lo up
		address add %s/16 dev eth0
		address add %s/64 dev eth0 nodad
		link set eth0 up
`, h.Addr, h.Addr6))
	return run(configure)
}

func (h *Host) port() string { return fmt.Sprint("port", h.number) }

// mac stays the same across boots, so that neighbours' caches stay right.
func (h *Host) mac() string {
	return fmt.Sprintf("02:77:00:01:%02x:%02x", h.number>>8, h.number&0xff)
}

// supervise clears up after a boot, and carries out a reboot that the host asked for.
func (h *Host) supervise(cmd *exec.Cmd, booted *system) {
	defer close(booted.gone)
	_ = cmd.Wait()
	_ = run(tool("ip", "link", "delete", h.port())) // It may have gone with the namespace.
	if err := h.cgroup.clear(); err != nil {
		h.bed.t.Logf("clearing up after %s: %v", h.Name, err)
	}
	if cmd.ProcessState.ExitCode() != rebootStatus {
		h.setRunning(nil)
		return
	}
	if err := h.boot(); err != nil {
		h.bed.t.Logf("rebooting %s: %v", h.Name, err)
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.running == booted {
			h.running = nil
		}
	}
}

func (h *Host) boot() error {
	if err := h.powerOn(); err != nil {
		return err
	}
	return h.startServices()
}

func (h *Host) startServices() error {
	script := "(\n" + scriptText("services.sh") + ")\n" + scriptText("await-sshd.sh")
	if s := h.current(); s != nil && h.settings.systemd {
		if _, err := fmt.Fprintln(s.proceed); err != nil {
			return fmt.Errorf("starting systemd on %s: %w", h.Name, err)
		}
		script = scriptText("await-systemd.sh")
	}
	out, err := h.Try(script)
	if err != nil {
		return fmt.Errorf("starting services on %s: %w\n%s", h.Name, err, out)
	}
	h.boots.Add(1)
	return nil
}

func (h *Host) current() *system {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.running
}

func (h *Host) setRunning(s *system) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.running = s
}

// Up reports whether the host is on. Its own shutdown command turns it off.
func (h *Host) Up() bool { return h.current() != nil }

// Boots counts the finished boots, those after the host's own reboot command included.
func (h *Host) Boots() int { return int(h.boots.Load()) }

// Stop kills every process on the host at once, and keeps the disk.
func (h *Host) Stop() {
	for s := h.current(); s != nil; s = h.current() {
		_ = s.init.Kill()
		<-s.gone
	}
}

// Reboot is a power cut: it stops the host if it is on, empties /run and starts
// the enabled services.
func (h *Host) Reboot() {
	h.bed.t.Helper()
	h.Stop()
	h.bed.check(h.boot())
}

// Cut takes the host's link down. Its connections go silent but stay open.
func (h *Host) Cut() {
	h.bed.t.Helper()
	h.bed.check(run(tool("ip", "link", "set", h.port(), "down")))
}

// Reconnect undoes Cut.
func (h *Host) Reconnect() {
	h.bed.t.Helper()
	h.bed.check(run(tool("ip", "link", "set", h.port(), "up")))
}
