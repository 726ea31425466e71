package testbed

import (
	"fmt"
	"syscall"
)

// InitScripts gives a host no systemd. It boots by running its enabled init scripts.
func InitScripts() Option {
	return func(s *settings) { s.systemd = false }
}

// OpenRC gives a host OpenRC in place of systemd, and curl and wget.
func OpenRC() Option {
	return func(s *settings) {
		InitScripts()(s)
		With("curl", "wget", "openrc")(s)
	}
}

// KillUserProcesses makes logind end all processes of a session when its user logs out.
func KillUserProcesses() Option {
	return SetupFunc(func(h *Host) {
		h.WriteFile("/etc/systemd/logind.conf.d/kill.conf", "[Login]\nKillUserProcesses=yes\n", 0o644)
	})
}

// withSystemd adds the layers that make an image boot systemd.
func (i image) withSystemd() (image, error) {
	installed, err := i.with([]string{"dbus", "libpam-systemd", "systemd-sysv"})
	if err != nil {
		return nil, err
	}
	return installed.extend("systemd.sh", "")
}

// checkInotify wants room for a host's inotify instances, without which systemd fails in obscure ways.
func checkInotify() error {
	const perHost = 8
	for range perHost {
		fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC)
		if err != nil {
			return fmt.Errorf("no inotify instances are left for another host (%w): raise the sysctl fs.inotify.max_user_instances", err)
		}
		defer syscall.Close(fd)
	}
	return nil
}

// Service starts, stops or restarts a service through the host's init system.
func (h *Host) Service(name, verb string) {
	h.bed.t.Helper()
	if h.settings.systemd {
		// Tests start a service more often than systemd allows.
		h.Run(`systemctl reset-failed "$1" 2>/dev/null || true; systemctl "$2" "$1"`, name, verb)
	} else {
		h.Run(`"/etc/init.d/$1" "$2"`, name, verb)
	}
}

// EnableService makes a service start at boot.
func (h *Host) EnableService(name string) {
	h.bed.t.Helper()
	if h.settings.systemd {
		h.Run(`systemctl --no-reload enable "$1"`, name)
	} else {
		h.Run(`update-rc.d "$1" defaults`, name)
	}
}

// launch starts a daemon of Salt, and waits neither for it to be ready nor to fail.
func (h *Host) launch(daemon string) {
	h.bed.t.Helper()
	if h.settings.systemd {
		h.Run(`systemctl reset-failed "$1" 2>/dev/null || true; systemctl --no-block start "$1"`, daemon)
	} else {
		h.Service(daemon, "start")
	}
}
