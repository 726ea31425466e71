package sshconn

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("SSH_AUTH_SOCK")
	testbed.Main(m)
}

// quickFailures spares the two seconds that PAM waits after a wrong password.
var quickFailures = testbed.Setup(`sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth`)

// operator is somebody with a home directory and hosts to log in to.
type operator struct {
	*testbed.Bed
	t *testing.T
}

func newOperator(t *testing.T) operator {
	t.Helper()
	t.Parallel()
	return operator{testbed.New(t), t}
}

// dialer starts a new run.
func (o operator) dialer() *Dialer {
	d := &Dialer{}
	d.Config.Home = o.Home
	o.t.Cleanup(func() { _ = d.Close() })
	return d
}

func (o operator) sshFile(name, text string) string {
	o.t.Helper()
	path := filepath.Join(o.Home, ".ssh", name)
	must(o.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// newKey writes a key that no host knows yet.
func (o operator) newKey(name, passphrase string) (path string, key ed25519.PrivateKey, public ssh.PublicKey) {
	o.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(o.t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	must(o.t, err)
	public, err = ssh.NewPublicKey(key.Public())
	must(o.t, err)
	return o.sshFile(name, string(pem.EncodeToMemory(block))), key, public
}

func authorized(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// login checks that a command runs as the user who logged in.
func (o operator) login(d *Dialer, target Target) *Conn {
	o.t.Helper()
	conn, err := d.Dial(o.t.Context(), target)
	must(o.t, err)
	o.t.Cleanup(conn.Close)
	user, err := output(o.t, conn, "id -un")
	must(o.t, err)
	equal(o.t, user, conn.Login.User)
	return conn
}

// refused checks that a login fails with a code, and says certain things.
func (o operator) refused(d *Dialer, target Target, code string, mentions ...string) {
	o.t.Helper()
	conn, err := d.Dial(o.t.Context(), target)
	if err == nil {
		defer conn.Close()
		_, err = output(o.t, conn, "true")
	}
	got := fault.From(err)
	if got == nil || got.Code != code || got.Hint == "" ||
		slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(got.Cause+got.Hint, text) }) {
		o.t.Fatalf("got %#v, want code %s with a hint, and %q", got, code, mentions)
	}
}

func output(t *testing.T, conn *Conn, command string) (string, error) {
	process, err := conn.Exec(t.Context(), command, false, io.Discard)
	if err != nil {
		return "", err
	}
	printed, err := io.ReadAll(process.Stdout)
	return strings.TrimSpace(string(printed)), err
}

func asRoot(h *testbed.Host) Target {
	return Target{Login: model.Login{Host: h.Addr}, DefaultUser: "root", Label: h.Name}
}

func withPassword(h *testbed.Host, password string) Target {
	return Target{Login: model.Login{Host: h.Addr, User: testbed.User, Password: model.Secret(password)}, Label: h.Name}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.300s\nwant %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}
