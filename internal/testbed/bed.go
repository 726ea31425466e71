package testbed

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// Every host has this user, who needs the password for sudo.
const (
	User     = "vagrant"
	Password = "vagrant"
)

// patience bounds every wait. It is generous because tests share their cores.
const patience = 2 * time.Minute

// T is the part of testing.TB that a Bed uses.
type T interface {
	Helper()
	Cleanup(f func())
	Failed() bool
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
	Skipf(format string, args ...any)
}

// A Bed is one test's hosts and its operator. Its methods, and those of its
// hosts, fail the test rather than return errors.
type Bed struct {
	// Home is the operator's home directory.
	Home string
	// Key is Home/.ssh/id_ed25519, which logs in as root and User on every host.
	Key string
	// Signer is the same key, loaded.
	Signer ssh.Signer

	t        T
	version  string
	defaults []Option
	takeTurn sync.Once
	turn     *os.File
	cpu      atomic.Int64 // nanoseconds, on all hosts
}

var inCI = os.Getenv("CI") == "true"

// NewStandIn is New with the stand-in for Salt, for a test that starts Salt
// very often or whose subject is not Salt.
func NewStandIn(t T) *Bed {
	t.Helper()
	return New(t, SaltVersion(Version()))
}

// New returns an empty bed with real Salt 3008, whose hosts end with the test.
// The options apply to all its machines. Where hosts cannot run it skips the
// test, or fails it in CI. With -short it always skips.
//
// Only a few beds use real Salt at once, so a test must not wait for a second one.
func New(t T, options ...Option) *Bed {
	t.Helper()
	if errUnavailable != nil {
		if inCI && !short() {
			t.Fatalf("%v", errUnavailable)
		}
		t.Skipf("%v", errUnavailable)
	}
	b := &Bed{t: t, defaults: options}
	salt, err := chosenSalt()
	b.check(err)
	b.version = cmp.Or(salt.version, Salt3008)
	b.version = b.settings(nil).version
	t.Cleanup(b.endTurn) // This runs after the hosts have stopped.
	t.Cleanup(func() {
		if test, ok := t.(interface{ Skipped() bool }); ok && test.Skipped() && inCI {
			t.Fatalf("a test with hosts must not be skipped in CI")
		}
	})
	b.Home = b.tempDir("home")
	b.Key = filepath.Join(b.Home, ".ssh", "id_ed25519")
	var private []byte
	b.Signer, private = b.newSSHKey()
	b.check(os.Mkdir(filepath.Dir(b.Key), 0o700))
	b.check(os.WriteFile(b.Key, private, 0o600))
	b.check(os.WriteFile(b.Key+".pub", ssh.MarshalAuthorizedKey(b.Signer.PublicKey()), 0o644))
	return b
}

// Env is the operator's environment: Home, this machine's PATH, and no SSH agent.
func (b *Bed) Env() []string {
	return []string{"HOME=" + b.Home, "USER=root", "LOGNAME=root", "PATH=" + os.Getenv("PATH")}
}

var saltstrapBinary = sync.OnceValues(func() (string, error) { return goBuild("saltstrap/cmd/saltstrap") })

// Binary returns the path of a static saltstrap, built from the working tree.
func (b *Bed) Binary() string {
	b.t.Helper()
	path, err := saltstrapBinary()
	b.check(err)
	return path
}

// Saltstrap prepares a saltstrap command as the operator would run it from Home.
func (b *Bed) Saltstrap(args ...string) *exec.Cmd {
	b.t.Helper()
	cmd := exec.Command(b.Binary(), args...)
	cmd.Env, cmd.Dir = b.Env(), b.Home
	return cmd
}

// Eventually waits until done reports true, and fails the test if it never does.
func (b *Bed) Eventually(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (b *Bed) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("testbed: %v", err)
	}
}

func (b *Bed) tempDir(prefix string) string {
	b.t.Helper()
	dir, err := os.MkdirTemp(scratchDir(), prefix)
	b.check(err)
	b.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (b *Bed) newSSHKey() (signer ssh.Signer, private []byte) {
	b.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	b.check(err)
	block, err := ssh.MarshalPrivateKey(key, "")
	b.check(err)
	signer, err = ssh.NewSignerFromKey(key)
	b.check(err)
	return signer, pem.EncodeToMemory(block)
}
