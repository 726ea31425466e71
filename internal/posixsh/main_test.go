package posixsh

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = os.Unsetenv("SSH_AUTH_SOCK")
	testbed.Main(m)
}

// extras is the one set of packages that these tests add to hosts.
var extras = testbed.With("busybox", "doas", "dropbear-bin", "fish", "tcsh")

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

// in returns the same operator within a subtest.
func (o operator) in(t *testing.T) operator { return operator{o.Bed, t} }

// dialer starts a new run.
func (o operator) dialer() *sshconn.Dialer {
	d := &sshconn.Dialer{}
	d.Config.Home = o.Home
	o.t.Cleanup(func() { _ = d.Close() })
	return d
}

// root logs in and checks that the shell is root's.
func (o operator) root(d *sshconn.Dialer, target sshconn.Target) *Shell {
	o.t.Helper()
	shell, err := Dial(o.t.Context(), d, target)
	must(o.t, err)
	o.t.Cleanup(func() { _ = shell.Close() })
	equal(o.t, output(o.t, shell, "id -u"), "0\n")
	return shell
}

// refused checks that a login fails with a code, and says certain things.
func (o operator) refused(d *sshconn.Dialer, target sshconn.Target, code string, mentions ...string) {
	o.t.Helper()
	shell, err := Dial(o.t.Context(), d, target)
	if err == nil {
		_, err = shell.Run(o.t.Context(), Command{})
		_ = shell.Close()
	}
	isFault(o.t, err, code, mentions...)
}

func asRoot(h *testbed.Host) sshconn.Target {
	return sshconn.Target{Login: model.Login{Host: h.Addr}, DefaultUser: "root", Label: h.Name}
}

func withPassword(h *testbed.Host, password string) sshconn.Target {
	return sshconn.Target{Login: model.Login{Host: h.Addr, User: testbed.User, Password: model.Secret(password)}, Label: h.Name}
}

func run(t *testing.T, shell *Shell, cmd Command) Result {
	t.Helper()
	result, err := shell.Run(t.Context(), cmd)
	must(t, err)
	result.mask = nil // Tests compare results whole.
	return result
}

func output(t *testing.T, shell *Shell, script string) string {
	t.Helper()
	result := run(t, shell, Command{Script: script})
	if result.Status != 0 {
		t.Fatalf("%s: status %d: %s", script, result.Status, result.Tail(5))
	}
	return result.Stdout
}

// noise returns seeded bytes of every value, with what shells and terminals act on up front.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	copy(data, "\\c\x001\\0101%s\r\n\x03\x04\x11\x13\x1a\x7f\x81\x88'\n\n")
	return data
}

func fileOf(path string, content []byte) File {
	return File{Path: path, Mode: 0o640, Size: int64(len(content)), Content: bytes.NewReader(content)}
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

func isFault(t *testing.T, err error, code string, mentions ...string) {
	t.Helper()
	got := fault.From(err)
	if got == nil || got.Code != code || got.Hint == "" {
		t.Fatalf("got %#v, want code %s with a hint", got, code)
	}
	for _, text := range mentions {
		if !strings.Contains(got.Cause+"\n"+got.Hint, text) {
			t.Errorf("%q is missing from\n%s\n%s", text, got.Cause, got.Hint)
		}
	}
}
