package testbed

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/wait"
)

// bootPatience allows for software emulation on a busy machine.
const bootPatience = 10 * time.Minute

// A VM is an amd64 QEMU machine with its own kernel and systemd, and the same
// users as a Host. It reaches nothing but its masters' Salt ports.
// Its apt sources have Salt, and salt-common is installed, which takes minutes in emulation.
type VM struct {
	Name string
	// Addr and Port are where its sshd is forwarded to.
	Addr string
	Port int

	bed      *Bed
	hostKey  ssh.PublicKey
	qemuArgs []string
	console  string
	off      chan struct{}
}

// VM boots a virtual machine, and returns once it can be logged in to.
func (b *Bed) VM(name string, masters ...*Master) *VM {
	b.t.Helper()
	vm := &VM{Name: name, Addr: "127.0.0.1", Port: 2200 + int(hostCount.Add(1)), bed: b}
	dir := b.tempDir("vm")
	kernel, disk := vm.makeDisk(dir)
	vm.console = filepath.Join(dir, "console")
	// Some nested machines offer a KVM on which the kernel never starts.
	vm.qemuArgs = []string{
		"-accel", "tcg", "-m", "1024", "-nodefaults", "-no-reboot", "-display", "none", "-serial", "file:" + vm.console,
		"-kernel", kernel, "-append", "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet systemd.show_status=1 mitigations=off cryptomgr.notests",
		"-drive", "if=none,id=disk,format=raw,cache=unsafe,file=" + disk, "-device", "nvme,drive=disk,serial=disk",
		"-netdev", vm.network(masters), "-device", "virtio-net-pci,netdev=net,romfile=",
	}
	b.t.Cleanup(func() {
		if b.t.Failed() {
			b.t.Logf("console of %s:\n%s", name, vm.consoleText())
		}
	})
	vm.boot()
	return vm
}

func (vm *VM) boot() {
	b := vm.bed
	b.t.Helper()
	// With less than a whole core, an emulated minion gets pings faster than it can answer them.
	qemu, off := tool("nice", append([]string{"-n", "-15", "qemu-system-x86_64"}, vm.qemuArgs...)...), make(chan struct{})
	qemu.Stderr = os.Stderr
	b.check(qemu.Start())
	vm.off = off
	go func() {
		defer close(off)
		_ = qemu.Wait()
	}()
	b.t.Cleanup(func() {
		_ = qemu.Process.Kill()
		<-off
	})
	for deadline := time.Now().Add(bootPatience); !strings.Contains(vm.consoleText(), "multi-user.target"); time.Sleep(200 * time.Millisecond) {
		if !vm.up() || time.Now().After(deadline) {
			b.t.Fatalf("%s did not boot", vm.Name)
		}
	}
	b.t.Logf("%s has booted", vm.Name)
}

func (vm *VM) consoleText() string {
	text, _ := os.ReadFile(vm.console) // QEMU may not have made it yet.
	return string(text)
}

func (vm *VM) makeDisk(dir string) (kernel, disk string) {
	b := vm.bed
	b.t.Helper()
	base, err := baseImage(bookworm)
	b.check(err)
	bootable, err := base.extend("vm.sh", "dbus, kmod, linux-image-cloud-amd64, systemd-sysv, tiny-initramfs")
	b.check(err)
	debs := b.debs(b.version)
	bootable, err = bootable.withSalt(debs, nil)
	b.check(err)
	root := filepath.Join(dir, "root")
	b.check(bootable.mount(filepath.Join(dir, "upper"), filepath.Join(dir, "work"), root))
	b.t.Cleanup(func() { unmount(root) })

	b.check(run(tool("cp", "-RL", debs, filepath.Join(root, "srv/packages"))))
	b.check(run(contain(root, "sh", "-c", scriptText("local-source.sh"), "sh", "/srv/packages")))
	// In emulation Salt can take longer to start than systemd waits.
	b.check(run(contain(root, "sh", "-c", "echo DefaultTimeoutStartSec=10min >>/etc/systemd/system.conf")))
	var identity []string
	vm.hostKey, identity = b.newIdentity(vm.Name)
	b.check(run(contain(root, append([]string{"sh", "-c", scriptText("identify.sh"), "sh"}, identity...)...)))
	disk = filepath.Join(dir, "disk")
	b.check(run(tool("mke2fs", "-q", "-t", "ext4", "-d", root, disk, "2G")))
	return filepath.Join(root, "vmlinuz"), disk
}

// network mirrors the bridge's subnet, so that masters keep their addresses.
func (vm *VM) network(masters []*Master) string {
	options := []string{
		"user,id=net,restrict=on,ipv6=off,net=10.77.0.0/16,host=10.77.255.2,dns=10.77.255.3,dhcpstart=10.77.255.15",
		fmt.Sprintf("hostfwd=tcp:%s:%d-:22", vm.Addr, vm.Port),
	}
	for _, m := range masters {
		for _, port := range []string{m.options.PublishPort, m.options.RequestPort} {
			options = append(options, fmt.Sprintf("guestfwd=tcp:%[1]s:%[2]s-cmd:nc.openbsd -N %[1]s %[2]s", m.Addr, port))
		}
	}
	return strings.Join(options, ",")
}

// Try runs a command as root over SSH, and returns its output, trimmed.
func (vm *VM) Try(command string) (string, error) {
	address := net.JoinHostPort(vm.Addr, strconv.Itoa(vm.Port))
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(bootPatience))
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(vm.bed.Signer)}, HostKeyCallback: ssh.FixedHostKey(vm.hostKey)}
	transport, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		return "", err
	}
	session, err := ssh.NewClient(transport, channels, requests).NewSession()
	if err != nil {
		return "", err
	}
	out, err := session.CombinedOutput(command)
	return strings.TrimSpace(string(out)), err
}

// Run is Try for a command that must succeed.
func (vm *VM) Run(command string) string {
	vm.bed.t.Helper()
	out, err := vm.Try(command)
	if err != nil {
		vm.bed.t.Fatalf("on %s: %s\n%v\n%s", vm.Name, command, err, out)
	}
	return out
}

// Reboot restarts the machine through systemd, and returns once it is back.
// QEMU is started anew, because the guest hangs after a reset.
func (vm *VM) Reboot() {
	vm.bed.t.Helper()
	_, _ = vm.Try("systemctl reboot") // The connection may end before the command does.
	vm.bed.Eventually(vm.Name+" has gone down", func() bool { return !vm.up() })
	vm.bed.check(os.Remove(vm.console))
	vm.boot()
}

// PoweredOff reports whether the machine has shut down, as opposed to rebooted or crashed.
func (vm *VM) PoweredOff() bool {
	return !vm.up() && strings.Contains(vm.consoleText(), "reboot: Power down")
}

func (vm *VM) up() bool { return !wait.IsDone(vm.off) }
