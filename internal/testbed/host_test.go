package testbed_test

import (
	"net"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func overSSH(t *testing.T, h *testbed.Host, addr, user string, auth ssh.AuthMethod, command string) string {
	t.Helper()
	config := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{auth}, HostKeyCallback: ssh.FixedHostKey(h.HostKey)}
	client, err := ssh.Dial("tcp", net.JoinHostPort(addr, "22"), config)
	if err != nil {
		t.Fatalf("%v\n%s", err, h.SSHDLog())
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		t.Fatal(err)
	}
	out, err := session.CombinedOutput(command)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out))
}

func want[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	h := bed.Host("web1")
	want(t, "host name over IPv6", overSSH(t, h, h.Addr6, "root", ssh.PublicKeys(bed.Signer), "hostname"), "web1")
	want(t, "user under sudo",
		overSSH(t, h, h.Addr, testbed.User, ssh.Password(testbed.Password), "echo vagrant | sudo -S -p '' whoami"), "root")
	want(t, "logins", h.Logins(), 2)

	h.WriteFile("/etc/ssh/sshd_config.d/forced.conf", "ForceCommand echo forced\n", 0o644)
	h.RestartSSHD()
	want(t, "output", overSSH(t, h, h.Addr, "root", ssh.PublicKeys(bed.Signer), "true"), "forced")
}

func TestNothingLeadsOut(t *testing.T) {
	t.Parallel()
	h := testbed.NewStandIn(t).Host("web1")
	want(t, "default routes", h.Run("ip route show default; ip -6 route show default"), "")
	want(t, "package sources", h.Run("apt-get update --print-uris"), "")
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, i := range interfaces {
		if i.Name != "lo" && i.Name != "bridge0" && !strings.HasPrefix(i.Name, "port") {
			t.Errorf("the tests can see interface %s", i.Name)
		}
	}
}

func TestLifeOfAHost(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	h := bed.Host("web1")
	h.Run("touch /etc/kept /run/lost; sleep 1234 &")

	h.Reboot()
	want(t, "file on disk", h.Exists("/etc/kept"), true)
	want(t, "file in /run", h.Exists("/run/lost"), false)
	want(t, "old processes", h.Run("pgrep -f '^sleep 1234' || true"), "")

	h.Run("reboot")
	bed.Eventually("the host is back", func() bool { return h.Boots() == 3 })

	clone := h.Clone("web2")
	want(t, "cloned file", overSSH(t, clone, clone.Addr, "root", ssh.PublicKeys(bed.Signer), "ls /etc/kept"), "/etc/kept")

	oldKey := ssh.FingerprintSHA256(h.HostKey)
	h.Reinstall()
	want(t, "file after reinstalling", h.Exists("/etc/kept"), false)
	want(t, "host key kept", ssh.FingerprintSHA256(h.HostKey) == oldKey, false)

	h.Cut()
	if conn, err := net.Dial("tcp", net.JoinHostPort(h.Addr, "22")); err == nil {
		conn.Close()
		t.Error("a cut host answered")
	}
	h.Reconnect()
	want(t, "host name", overSSH(t, h, h.Addr, "root", ssh.PublicKeys(bed.Signer), "hostname"), "web1")

	h.Run("shutdown -h now")
	bed.Eventually("the host is off", func() bool { return !h.Up() })
	want(t, "file of a stopped host", h.ReadFile("/etc/hostname"), "web1\n")
}

func TestExtraPackages(t *testing.T) {
	t.Parallel()
	bed := testbed.NewStandIn(t)
	h := bed.Host("web1", testbed.With("tcsh"), testbed.Setup("chsh -s /bin/tcsh root"))
	want(t, "shell", overSSH(t, h, h.Addr, "root", ssh.PublicKeys(bed.Signer), "echo $?tcsh"), "1")
}

func TestSetupLeavesServicesOff(t *testing.T) {
	t.Parallel()
	h := testbed.NewStandIn(t).Host("laptop", testbed.SaltInSources())
	h.Upload("../../scripts/setup.sh", "/root/setup.sh")
	h.Run("echo salt-minion >/root/list.apt; /root/setup.sh /root/list.apt")
	want(t, "installed", h.Exists("/usr/bin/salt-minion"), true)
	want(t, "processes", len(h.MinionPIDs()), 0)
	want(t, "links that start it at boot",
		h.Run("find /etc/rc2.d /etc/systemd/system -name 'S*salt-minion' -o -name salt-minion.service"), "")
	want(t, "policy-rc.d left behind", h.Exists("/usr/sbin/policy-rc.d"), false)
}
