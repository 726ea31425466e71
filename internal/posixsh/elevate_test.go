package posixsh

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

// quickFailures spares the two seconds that PAM waits after a wrong password.
var quickFailures = testbed.Setup(`sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth`)

func byKey(h *testbed.Host, sudoPassword string) sshconn.Target {
	return sshconn.Target{Login: model.Login{Host: h.Addr, User: testbed.User, SudoPassword: model.Secret(sudoPassword)}}
}

func TestSudo(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", quickFailures)
	const all = "vagrant ALL=(ALL) ALL\n"
	for _, c := range []struct{ name, sudoers, password, code, mention string }{
		{name: "password and lecture", sudoers: all + "Defaults lecture=always", password: "vagrant"},
		{name: "no ticket", sudoers: all + "Defaults timestamp_timeout=0, passprompt_override", password: "vagrant"},
		{name: "no password", sudoers: "vagrant ALL=(ALL) NOPASSWD: ALL"},
		{name: "needless password", sudoers: "vagrant ALL=(ALL) NOPASSWD: ALL", password: "exit"},
		{name: "requiretty", sudoers: all + "Defaults requiretty", password: "vagrant"},
		{name: "requiretty, no password", sudoers: "vagrant ALL=(ALL) NOPASSWD: ALL\nDefaults requiretty"},
		{name: "logged output", sudoers: all + "Defaults log_output, use_pty", password: "vagrant"},
		{name: "needed", sudoers: all, code: "sudo-password-needed", mention: "--ask-sudo-pass"},
		{name: "needed on a terminal", sudoers: all + "Defaults requiretty", code: "sudo-password-needed"},
		{name: "line break", sudoers: all, password: "vagrant\n", code: "sudo-password-needed", mention: "line break"},
		{name: "wrong", sudoers: all, password: "wrong", code: "sudo-password-wrong", mention: "sudo_password"},
		{name: "wrong on a terminal", sudoers: all + "Defaults requiretty", password: "wrong", code: "sudo-password-wrong"},
		{name: "wrong with insults", sudoers: all + `Defaults badpass_message="No."`, password: "wrong", code: "sudo-password-wrong"},
		{
			name: "other commands only", sudoers: "vagrant ALL=(ALL) /bin/ls", password: "vagrant",
			code: "sudo-forbidden", mention: "not allowed to execute",
		},
		{name: "not listed", password: "vagrant", code: "sudo-forbidden", mention: "not in the sudoers file"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := o.in(t)
			h.WriteFile("/etc/sudoers", c.sudoers+"\n", 0o440)
			if c.code == "" {
				o.root(o.dialer(), byKey(h, c.password))
			} else {
				o.refused(o.dialer(), byKey(h, c.password), c.code, c.mention)
			}
		})
	}
}

func TestFirstCommandsRunOnceAfterTheSwitchToATerminal(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`))
	shell, err := Dial(t.Context(), o.dialer(), byKey(h, "vagrant"))
	must(t, err)
	defer shell.Close()
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			// The input is more than the first session's window takes.
			_, err := shell.Run(t.Context(), Command{Script: "wc -c >>/run/sizes", Stdin: bytes.Repeat([]byte("x"), 3000000)})
			equal(t, err, nil)
		})
	}
	all.Wait()
	equal(t, h.ReadFile("/run/sizes"), strings.Repeat("3000000\n", 3))
}

func TestWrongSudoPasswordIsOneStrike(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	h.WriteFile("/etc/pam.d/sudo", `auth required pam_faillock.so preauth nodelay
auth sufficient pam_unix.so nodelay
auth [default=die] pam_faillock.so authfail nodelay
account required pam_unix.so
session required pam_permit.so
`, 0o644)
	strikes := func() string { return h.Run(`faillock --user vagrant | grep -c ' V$' || :`) }
	o.refused(o.dialer(), byKey(h, "wrong"), "sudo-password-wrong")
	equal(t, strikes(), "1")
	h.Run(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`)
	o.refused(o.dialer(), byKey(h, "wrong"), "sudo-password-wrong")
	equal(t, strikes(), "2")
	o.root(o.dialer(), byKey(h, testbed.Password)) // the third would have locked the account
}

func TestPasswordsOfAnyCharacters(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup(`echo 'Defaults timestamp_timeout=0' >/etc/sudoers.d/ticket`))
	const password = " -n >(<'\"$HOME`id`\\n%s!é密\t "
	h.Run(`printf 'vagrant:%s\n' "$1" | chpasswd`, password)
	o.root(o.dialer(), withPassword(h, password))
	h.Run(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`)
	o.root(o.dialer(), withPassword(h, password))
}

func TestRequirettyWithoutTerminals(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.SSHD("PermitTTY no"), testbed.Setup(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`))
	o.refused(o.dialer(), byKey(h, "vagrant"), "no-privilege", "PermitTTY")
}

func TestDoasOrNothing(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", extras, quickFailures)
	noSudo := byKey(h, "vagrant")
	noSudo.NoSudo = true
	o.refused(o.dialer(), noSudo, "no-privilege", "sudo: false")

	h.WriteFile("/etc/doas.conf", "permit nopass vagrant\n", 0o400)
	o.root(o.dialer(), byKey(h, "")) // sudo is there, but wants a password

	h.Run("rm /usr/bin/sudo")
	o.root(o.dialer(), byKey(h, "needless"))
	h.WriteFile("/etc/doas.conf", "permit vagrant\n", 0o400)
	o.root(o.dialer(), byKey(h, "vagrant"))
	o.refused(o.dialer(), byKey(h, "wrong"), "sudo-password-wrong")
	o.refused(o.dialer(), byKey(h, ""), "sudo-password-needed")
	h.WriteFile("/etc/doas.conf", "deny vagrant\n", 0o400)
	o.refused(o.dialer(), byKey(h, "vagrant"), "sudo-forbidden")

	h.Run("rm /usr/bin/doas")
	o.refused(o.dialer(), byKey(h, "vagrant"), "no-privilege", "neither sudo nor doas")
	o.root(o.dialer(), asRoot(h))
}

func TestLoginShells(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", extras, testbed.Setup(`
		cd /home/vagrant && mkdir -p .config/fish && chown -R vagrant .config
		for rc in .cshrc .bashrc .config/fish/config.fish; do
			echo "sh -c 'echo Your password has expired >&2; printf \"%05000d password: \" 0'" >$rc
		done`))
	for _, path := range []string{"/bin/tcsh", "/usr/bin/fish", "/bin/bash"} {
		h.Run(`usermod -s "$1" vagrant; rm -f /etc/sudoers.d/tty`, path)
		equal(t, output(t, o.root(o.dialer(), byKey(h, "vagrant")), "echo clean"), "clean\n")
		o.refused(o.dialer(), byKey(h, ""), "sudo-password-needed")
		h.Run(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`)
		o.root(o.dialer(), byKey(h, "vagrant"))
	}
}

func TestAccountsWithoutAShell(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	h.Run("usermod -s /usr/sbin/nologin vagrant")
	o.refused(o.dialer(), byKey(h, ""), "no-shell", "not available")

	h.Run(`sed -i 's|^|command="echo Please login as the user ubuntu" |' /root/.ssh/authorized_keys`)
	o.refused(o.dialer(), asRoot(h), "no-shell", "Please login as the user ubuntu")

	h.Run(`usermod -s /bin/bash vagrant; echo 'sleep 1000' >/home/vagrant/.bashrc`)
	stuck := byKey(h, "")
	stuck.Timeout = 3 * time.Second
	o.refused(o.dialer(), stuck, "timeout", "ssh_timeout")

	h.Run("rm /home/vagrant/.bashrc /usr/bin/base64")
	o.refused(o.dialer(), byKey(h, ""), "missing-tool", "base64")
}

func TestExpiredPassword(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup("chage -d 0 vagrant"))
	o.refused(o.dialer(), withPassword(h, testbed.Password), "password-expired")
	o.refused(o.dialer(), byKey(h, ""), "password-expired")
}
