package sshconn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
)

func (o operator) withPolicy(policy string) *Dialer {
	d := o.dialer()
	d.HostKeyPolicy = policy
	return d
}

func TestHostKeyOfAReinstalledHost(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web1")
	old := ssh.FingerprintSHA256(h.HostKey)
	notes := func(policy string, target Target) string {
		return strings.Join(o.login(o.withPolicy(policy), target).Notes, "|")
	}
	o.refused(o.withPolicy("strict"), asRoot(h), "host-key-unknown", old, "ssh_host_key")
	equal(t, notes("", asRoot(h)), "recorded new SSH host key "+old)
	equal(t, notes("strict", asRoot(h)), "")

	h.Reinstall()
	current := ssh.FingerprintSHA256(h.HostKey)
	o.refused(o.dialer(), withPassword(h, "secret"), "host-key-changed", old, current, "known_hosts:1", "--replace-host-key web1")
	equal(t, strings.Contains(h.SSHDLog(), "password"), false)
	equal(t, notes("off", asRoot(h)), "")

	replacing := asRoot(h)
	replacing.ReplaceHostKey = true
	equal(t, notes("strict", replacing), "replaced SSH host key "+old+" with "+current)
	equal(t, notes("strict", asRoot(h)), "")
}

func TestHostWithSeveralKeys(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.Setup("ssh-keygen -q -t rsa -b 2048 -N '' -f /etc/ssh/ssh_host_rsa_key"),
		testbed.SSHD("HostKey /etc/ssh/ssh_host_rsa_key", "HostKey /etc/ssh/ssh_host_ed25519_key"))
	line := h.Run("cat /etc/ssh/ssh_host_rsa_key.pub")
	rsa, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	must(t, err)
	must(t, exec.Command("ssh-keygen", "-H", "-f", o.sshFile("known_hosts", h.Addr+" "+line+"\n")).Run())
	o.login(o.withPolicy("strict"), asRoot(h))

	others := strings.Repeat("other "+authorized(o.Signer.PublicKey())+"\n", 2) // now most keys are of another type
	must(t, exec.Command("ssh-keygen", "-H", "-f", o.sshFile("known_hosts", others+h.Addr+" "+line+"\n")).Run())
	o.login(o.withPolicy("strict"), asRoot(h))

	o.sshFile("known_hosts", h.Addr+" "+authorized(o.Signer.PublicKey())+"\n") // a pin beats it
	target := asRoot(h)
	for _, target.HostKey = range []string{line, ssh.FingerprintSHA256(rsa), ssh.FingerprintSHA256(h.HostKey)} {
		o.login(o.withPolicy("strict"), target)
	}
	target.ReplaceHostKey = true
	for _, target.HostKey = range []string{authorized(o.Signer.PublicKey()), ssh.FingerprintSHA256(o.Signer.PublicKey())} {
		o.refused(o.withPolicy("off"), target, "host-key-changed", "ssh_host_key")
	}
}

func TestHostCertificate(t *testing.T) {
	o := newOperator(t)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	authority, err := ssh.NewSignerFromKey(key)
	must(t, err)
	h := o.Host("web", testbed.SSHD("HostCertificate /etc/ssh/host-cert.pub"), testbed.SetupFunc(func(h *testbed.Host) {
		h.WriteFile("/etc/ssh/host-cert.pub", certify(t, authority, ssh.HostCert, h.HostKey, h.Addr), 0o644)
	}))
	trust := "@cert-authority * " + authorized(authority.PublicKey()) + " our host CA\n"
	o.sshFile("known_hosts", trust)
	o.login(o.withPolicy("strict"), asRoot(h))
	o.refused(o.dialer(), Target{Login: model.Login{Host: h.Addr6, User: "root"}}, "host-key-unknown", "principal")

	o.sshFile("known_hosts", trust+"@revoked * "+authorized(h.HostKey)+"\n")
	o.refused(o.dialer(), asRoot(h), "host-key-revoked")
}

func TestKnownHostsCommand(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	asked := o.sshFile("asked", "")
	listing := func(script string) {
		o.sshFile("config", "KnownHostsCommand /bin/sh "+o.sshFile("list", `echo "$*" >>`+asked+"\n"+script)+" %I %H %t %f %p 100%%\n")
	}
	listing("echo " + h.Addr + " " + authorized(h.HostKey))
	equal(t, len(o.login(o.withPolicy("strict"), asRoot(h)).Notes), 0)
	questions, err := os.ReadFile(asked)
	must(t, err)
	equal(
		t,
		string(questions),
		fmt.Sprintf("ORDER %s NONE NONE 22 100%%\nHOSTNAME %[1]s ssh-ed25519 %s 22 100%%\n", h.Addr, ssh.FingerprintSHA256(h.HostKey)),
	)

	listing("echo " + h.Addr + " " + authorized(o.Signer.PublicKey()))
	o.refused(o.dialer(), asRoot(h), "host-key-changed", "KnownHostsCommand:1")
	listing("echo @revoked '*' " + authorized(h.HostKey))
	o.refused(o.dialer(), asRoot(h), "host-key-revoked")
	listing("echo the directory is down >&2; exit 3")
	o.refused(o.dialer(), asRoot(h), "host-key-setting", "KnownHostsCommand", "the directory is down")
}

func TestRevokedHostKeys(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	pinned := asRoot(h)
	pinned.HostKey = authorized(h.HostKey)
	for _, key := range []ssh.PublicKey{o.Signer.PublicKey(), h.HostKey} {
		list := o.sshFile("revoked", "# retired\r\n"+authorized(key)+" old key\r\n")
		must(t, exec.Command("ssh-keygen", "-k", "-f", list+".krl", o.sshFile("key.pub", authorized(key))).Run())
		for _, file := range []string{list, list + ".krl"} {
			o.sshFile("config", "RevokedHostKeys "+file+"\n")
			if authorized(key) == authorized(h.HostKey) {
				o.refused(o.dialer(), asRoot(h), "host-key-revoked", file)
				o.refused(o.withPolicy("off"), pinned, "host-key-revoked", file)
			} else {
				o.login(o.dialer(), asRoot(h))
			}
		}
	}
	for _, file := range []string{"/missing", o.sshFile("revoked", "rubbish\n")} {
		o.sshFile("config", "RevokedHostKeys "+file+"\n")
		o.refused(o.dialer(), asRoot(h), "host-key-setting", "RevokedHostKeys "+file)
	}
}
