package sshconn

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/slowlink"
)

// serve handles connections to a new port on loopback.
func serve(t testing.TB, handle func(net.Conn)) Target {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	accept(t, listener, handle)
	return Target{Login: model.Login{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}, DefaultUser: "root"}
}

func accept(t testing.TB, listener net.Listener, handle func(net.Conn)) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
}

// agent serves keys after some that no host knows, and returns its socket.
func (o operator) agent(strangers int, keys ...ed25519.PrivateKey) string {
	ring := agent.NewKeyring()
	for range strangers {
		_, stranger, _ := ed25519.GenerateKey(nil)
		keys = append([]ed25519.PrivateKey{stranger}, keys...)
	}
	for _, key := range keys {
		must(o.t, ring.Add(agent.AddedKey{PrivateKey: key}))
	}
	socket := filepath.Join(o.Home, rand.Text()[:4])
	listener, err := net.Listen("unix", socket)
	must(o.t, err)
	accept(o.t, listener, func(conn net.Conn) { _ = agent.ServeAgent(ring, conn) })
	return socket
}

func letIn(h *testbed.Host, key ssh.PublicKey) {
	h.WriteFile("/root/.ssh/authorized_keys", authorized(key)+"\n", 0o600)
}

func TestOneLoginByAnyAddress(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	for _, address := range []string{h.Addr, h.Addr6, "[" + h.Addr6 + "]"} {
		conn := o.login(o.dialer(), Target{Login: model.Login{Host: address}, DefaultUser: "root"})
		equal(t, fmt.Sprintln(conn.Login.Host, conn.Login.Port, conn.Login.User), strings.Trim(address, "[]")+" 22 root\n")
	}
	equal(t, h.Logins(), 3)
}

func TestHomeAndAgentComeFromTheEnvironment(t *testing.T) {
	o := operator{testbed.New(t), t}
	h := o.Host("web")
	path, key, public := o.newKey("spare", "")
	must(t, os.Remove(path))
	letIn(h, public)
	o.sshFile("config", "Host alias\nHostName "+h.Addr+"\n")
	t.Setenv("HOME", o.Home)
	t.Setenv("SSH_AUTH_SOCK", o.agent(2, key))
	d := &Dialer{}
	defer d.Close()
	o.login(d, Target{Login: model.Login{Host: "alias"}, DefaultUser: "root"})
	known, err := os.ReadFile(filepath.Join(o.Home, ".ssh", "known_hosts"))
	must(t, err)
	equal(t, string(known), h.Addr+" "+authorized(h.HostKey)+"\n")
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", quickFailures, testbed.SSHD("KbdInteractiveAuthentication yes"))
	target := withPassword(h, "wrong")
	target.Wait = time.Hour
	o.refused(o.dialer(), target, "login-refused", "--ask-pass")
	o.Eventually("sshd has logged the end", func() bool { return strings.Contains(h.SSHDLog(), "Connection closed by authenticating user") })
	equal(t, strings.Count(h.SSHDLog(), "Failed "), 1)
}

func TestKeyboardInteractive(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", quickFailures, testbed.SSHD("KbdInteractiveAuthentication yes", "PasswordAuthentication no"))
	o.login(o.dialer(), withPassword(h, testbed.Password))
	o.refused(o.dialer(), withPassword(h, "wrong"), "login-refused")

	h.Run("chage -d 0 vagrant")
	o.refused(o.dialer(), withPassword(h, testbed.Password), "password-expired")
}

func TestSeveralFactors(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.SSHD("KbdInteractiveAuthentication yes", "AuthenticationMethods publickey,keyboard-interactive"))
	o.login(o.dialer(), withPassword(h, testbed.Password))
	o.refused(o.dialer(), asRoot(h), "login-refused", "password")

	h.Run(`sed -i 's/^@include common-auth/auth required pam_permit.so/' /etc/pam.d/sshd`)
	o.login(o.dialer(), Target{Login: model.Login{Host: h.Addr, User: testbed.User}}) // a round without questions
}

func TestQuestionOtherThanThePassword(t *testing.T) {
	o := newOperator(t)
	var answered atomic.Bool
	config := &ssh.ServerConfig{
		KeyboardInteractiveCallback: func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
			answers, _ := ask("", "", []string{"Verification code: "}, []bool{false})
			answered.Store(len(answers) > 0)
			return nil, errors.New("refused")
		},
	}
	config.AddHostKey(o.Signer)
	target := serve(t, func(conn net.Conn) { _, _, _, _ = ssh.NewServerConn(conn, config) })
	target.Password = "hunter2"
	o.refused(o.dialer(), target, "login-refused", "Verification code")
	equal(t, answered.Load(), false)
}

func TestEncryptedKeys(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	path, key, public := o.newKey("id_ecdsa", "sesame")
	var asked []string
	asking := func(answer string) *Dialer {
		d := o.dialer()
		d.AskPassphrase = func(keyFile string) (string, error) {
			asked = append(asked, keyFile)
			return answer, nil
		}
		return d
	}
	o.login(asking("sesame"), asRoot(h))
	equal(t, len(asked), 0) // another default key was enough

	letIn(h, public)
	named := asRoot(h)
	named.KeyFile = path
	d := asking("sesame")
	o.login(d, asRoot(h))
	o.login(d, asRoot(h))
	o.login(d, named)
	equal(t, strings.Join(asked, " "), path)

	d = asking("wrong")
	o.refused(d, named, "key-locked", path)
	o.refused(d, asRoot(h), "key-locked", path)
	equal(t, len(asked), 2)
	o.refused(o.dialer(), named, "key-locked", "key_passphrase")

	named.Options = []string{"IdentityAgent=" + o.agent(0, key)}
	o.login(o.dialer(), named)
	named.Options, named.Passphrase = nil, "sesame"
	o.login(o.dialer(), named)
}

func TestUnusableKeys(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	target := asRoot(h)
	target.KeyFile = o.sshFile("id_rsa", "not a key")
	o.login(o.dialer(), asRoot(h))
	o.refused(o.dialer(), target, "key-unusable", "key_filename")
	target.KeyFile += ".missing"
	o.refused(o.dialer(), target, "key-unusable", "no such file")
	target.KeyFile, _, _ = o.newKey("stranger", "")
	o.refused(o.dialer(), target, "login-refused", target.KeyFile)
}

func TestRSAKey(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	path := filepath.Join(o.Home, ".ssh", "id_rsa")
	must(t, exec.Command("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "sesame", "-f", path).Run())
	h.Upload(path+".pub", "/root/.ssh/authorized_keys")
	d := o.dialer()
	d.AskPassphrase = func(string) (string, error) { return "sesame", nil }
	o.login(d, asRoot(h))
}

func TestAgentWithManyKeys(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	path, key, public := o.newKey("deploy", "")
	letIn(h, public)
	config := "IdentityAgent " + o.agent(12, key) + "\n"
	o.sshFile("config", config)
	o.refused(o.dialer(), asRoot(h), "login-refused", "MaxAuthTries", "key_filename")

	o.login(o.dialer(), withPassword(h, testbed.Password))
	named := asRoot(h)
	named.KeyFile = path
	o.login(o.dialer(), named)
	o.sshFile("config", config+"IdentitiesOnly yes\nIdentityFile "+o.sshFile("only.pub", authorized(public))+"\n")
	o.login(o.dialer(), asRoot(h))
}

func certify(t *testing.T, authority ssh.Signer, kind uint32, key ssh.PublicKey, principal string) string {
	certificate := &ssh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	must(t, certificate.SignCert(rand.Reader, authority))
	return authorized(certificate) + "\n"
}

func TestUserCertificate(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", testbed.SSHD("TrustedUserCAKeys /etc/ssh/ca.pub"))
	h.WriteFile("/etc/ssh/ca.pub", authorized(o.Signer.PublicKey()), 0o644)
	path, _, public := o.newKey("signed", "")
	certificate := certify(t, o.Signer, ssh.UserCert, public, "root")
	target := asRoot(h)
	target.Options = []string{"IdentityFile=" + path, "CertificateFile=" + o.sshFile("elsewhere", certificate)}
	o.login(o.dialer(), target)

	o.sshFile("signed-cert.pub", certificate)
	target.Options, target.KeyFile = nil, path
	o.login(o.dialer(), target)
}

func TestServersThatDoNotAnswer(t *testing.T) {
	o := newOperator(t)
	saying := func(text string) Target {
		return serve(t, func(conn net.Conn) {
			_, _ = io.WriteString(conn, text)
			_, _ = io.Copy(io.Discard, conn)
		})
	}
	closed := saying("")
	closed.Host = "127.0.0.2"
	o.refused(o.dialer(), closed, "unreachable", "connection refused", "--wait")
	for greeting, code := range map[string]string{"": "unreachable", "220 mail ESMTP\r\n": "unreachable", "SSH-2.0-stalled\r\n": "timeout"} {
		target := saying(greeting)
		target.Timeout = time.Second
		o.refused(o.dialer(), target, code)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := o.dialer().Dial(ctx, serve(t, func(conn net.Conn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	}))
	equal(t, errors.Is(err, context.Canceled), true)
}

func TestResetsAreRetried(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	var attempts atomic.Int32
	o.login(o.dialer(), serve(t, func(conn net.Conn) {
		switch attempts.Add(1) {
		case 1:
			_ = conn.(*net.TCPConn).SetLinger(0)
		case 2:
			_, _ = io.WriteString(conn, "Exceeded MaxStartups\r\n")
		case 3:
			_, _ = io.WriteString(conn, "SSH-2.0-busy\r\n")
		default:
			new(slowlink.Link).Carry(conn, h.Addr+":22")
		}
	}))
	equal(t, attempts.Load(), 4)
}

func TestWaitForABootingHost(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web")
	h.Run("systemctl mask systemd-user-sessions; systemctl stop ssh") // That unit removes /run/nologin at the end of a boot.
	waiting := make(chan string, 1000)
	d := o.dialer()
	d.Log = func(_, line string) { waiting <- line }
	await := func(text string) {
		o.Eventually(text, func() bool { return len(waiting) > 0 && strings.Contains(<-waiting, text) })
	}
	done := make(chan error, 1)
	go func() {
		target := Target{Login: model.Login{Host: h.Addr, User: testbed.User}}
		target.Wait = 5 * time.Minute
		conn, err := d.Dial(t.Context(), target)
		if err == nil {
			conn.Close()
		}
		done <- err
	}()
	await("no SSH server")
	h.Reboot()
	await("still booting")
	h.Run("rm /run/nologin")
	must(t, <-done)
}

func TestIsLocal(t *testing.T) {
	testbed.New(t)
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.2": true, "[::1]": true, testbed.BridgeAddr: true, testbed.BridgeAddr6: true,
		"10.77.0.2": false, "": false,
	} {
		if IsLocal(t.Context(), host) != want {
			t.Errorf("IsLocal(%q) is not %v", host, want)
		}
	}
}
