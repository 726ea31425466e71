package posixsh

import (
	"regexp"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/text"
)

// What sudo, sudo-rs and doas say in the C locale.
var (
	saysNeedsTerminal = regexp.MustCompile(`must have a tty`)
	saysDoasAsks      = regexp.MustCompile(`doas: (Authentication|Authorization) required`)
	saysNeedsPassword = regexp.MustCompile(`a password is required|interactive authentication is required|` + saysDoasAsks.String())
	saysWrongPassword = regexp.MustCompile(`Sorry, try again|incorrect password attempt|Authentication failed`)
	saysForbidden     = regexp.MustCompile(`not in the sudoers file|not allowed to|may not run sudo|` +
		`afraid I can't do that|doas: Operation not permitted|doas is not enabled`)
)

// explain says why the root shell did not start.
func (a *startup) explain(mask text.Masker) error {
	said := a.said()
	detail := text.LastWords(mask(said))
	if err := sshconn.AccountFault(a.user, said); err != nil {
		return err
	}
	switch {
	case a.uid == "":
		return a.noShell(detail)
	case a.missing != "":
		return missingTool(a.missing)
	case a.entering:
		return fault.New(fault.MasterExec, "no shell started through %q%s", mask(a.enter), strings.ReplaceAll(detail, a.nonce, "sh")).
			WithHint("check that the container runs, and that the prefix passes stdin on, as podman exec -i does")
	case a.unprivileged && a.noSudo:
		return fault.New(fault.NoPrivilege, "%s is not root, and the files say sudo: false", a.user).
			WithHint("remove sudo: false, or set ssh_username: root")
	case a.unprivileged:
		return fault.New(fault.NoPrivilege, "%s is not root, and neither sudo nor doas is installed", a.user).
			WithHint("log in as root (ssh_username: root), or install sudo")
	case saysWrongPassword.MatchString(said):
		return fault.New(fault.SudoPasswordWrong, "the password for becoming root as %s was not accepted", a.user).
			WithHint("set sudo_password, which defaults to the login password (for hosts, --ask-sudo-pass will do)")
	case a.terminalWouldHelp(said):
		return errNeedsTerminal
	case saysNeedsPassword.MatchString(said):
		return a.passwordNeeded()
	case saysForbidden.MatchString(said):
		return fault.New(fault.SudoForbidden, "%s may not run sh as root%s", a.user, detail).
			WithHint("allow it in sudoers (%s ALL=(root) ALL) or doas.conf, or set ssh_username to a user who may", a.user)
	case detail == "":
		return sshconn.Lost("while the root shell was starting")
	}
	return fault.New(fault.NoPrivilege, "%s could not become root%s", a.user, detail).
		WithHint("check that \"sudo sh\" works for %s on that machine", a.user)
}

func (a *startup) terminalWouldHelp(said string) bool {
	doasAsks := saysDoasAsks.MatchString(said) && a.usablePassword() != ""
	return !a.terminal && !a.local && (doasAsks || saysNeedsTerminal.MatchString(said))
}

func (a *startup) noShell(detail string) error {
	if detail == "" {
		return fault.New(fault.NoShell, "the session of %s ended before a shell started", a.user).
			WithHint("check that the account has a login shell, and that the machine stayed up")
	}
	return fault.New(fault.NoShell, "%s logged in but got no working shell%s", a.user, detail).
		WithHint("set ssh_username to an account that may run commands, on a Linux system with coreutils or BusyBox")
}

func (a *startup) passwordNeeded() error {
	needed := fault.New(fault.SudoPasswordNeeded, "%s needs a password to become root", a.user)
	switch {
	case a.local:
		return needed.WithHint("run saltstrap as root, or run \"sudo -v\" first")
	case a.password != "":
		return needed.WithHint("the one given holds a line break, which sudo cannot read; check sudo_password for a trailing newline")
	}
	return needed.WithHint("set sudo_password (for hosts, --ask-sudo-pass will do)")
}

func missingTool(name string) error {
	return fault.New(fault.MissingTool, "the machine has no %s", name).
		WithHint("saltstrap needs Linux with /proc mounted, and either coreutils, sed and util-linux, or BusyBox")
}
