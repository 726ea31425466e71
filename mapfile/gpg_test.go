package mapfile

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/model"
)

// keyring is a real gpg's home directory.
type keyring struct {
	t   *testing.T
	dir string
}

// newKeyring makes a key for ops.
func newKeyring(t *testing.T, passphrase string) keyring {
	if _, err := exec.LookPath("gpg"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("gpg is not installed: see scripts/deps")
	}
	k := keyring{t, t.TempDir()}
	t.Cleanup(k.stopAgent)
	same(t, os.WriteFile(filepath.Join(k.dir, "gpg-agent.conf"), []byte("pinentry-program /bin/false\ns2k-count 65536\n"), 0o600), nil)
	k.gpg("", "--pinentry-mode=loopback", "--passphrase="+passphrase, "--quick-generate-key", "ops", "future-default")
	return k
}

func (k keyring) stopAgent() {
	_ = exec.Command("gpgconf", "--homedir", k.dir, "--kill", "gpg-agent").Run() // It also ends when its directory goes.
}

func (k keyring) gpg(stdin string, args ...string) string {
	command := exec.Command("gpg", append([]string{"--homedir", k.dir, "--batch"}, args...)...)
	command.Stdin = strings.NewReader(stdin)
	return string(must(command.Output())(k.t))
}

func (k keyring) encrypt(text string) string {
	return k.gpg(text, "--armor", "--encrypt", "--recipient=ops")
}

func (k keyring) host(settings string) files {
	f := oneHost(settings)
	f["map"], f["cloud"] = "#!jinja|yaml|gpg\n"+f["map"], f["cloud"]+"\ngpg_keydir: "+k.dir
	return f
}

// block writes text as a YAML block.
func block(text string) string { return "|\n  " + strings.ReplaceAll(text, "\n", "\n  ") }

func TestGPG(t *testing.T) {
	k := newKeyring(t, "")
	message := k.encrypt(secret + "\n")
	oneLine := "'" + strings.ReplaceAll(strings.TrimSpace(message), "\n", `\n`) + "'"

	inURL := fmt.Sprintf("%q", "db://app:"+strings.TrimSpace(k.encrypt("0123"))+"@db")
	fleet := k.host("password: "+block(message)+"\nsudo_password: "+oneLine+"\ngrains: {db: ["+inURL+"]}").load(t, Options{})
	h := fleet.Hosts[0]
	same(t, h.Login, model.Login{Host: "web", Password: secret, SudoPassword: secret})
	sameYAML(t, h.Grains, `{db: ["db://app:0123@db"]}`)
	same(t, h.FromSDB, []string{"grains.db"})
	same(t, len(fleet.Warnings), 0)
	if shown := fmt.Sprint(must(fleet.Explain("web"))(t)); strings.Contains(shown, "0123") ||
		!strings.Contains(shown, "(encrypted with gpg)") {
		t.Error(shown)
	}

	// The renderer setting stands in for the first line, and the keys are in gpgkeys by default.
	options := files{"master": "renderer: jinja|yaml|gpg", "roster": "web: {host: a, passwd: " + oneLine + "}"}.write(t, Options{})
	same(t, os.Symlink(k.dir, filepath.Join(options.ConfigDir, "gpgkeys")), nil)
	same(t, must(Load(options))(t).Hosts[0].Login.Password, secret)

	// A public key alone is what a machine that only encrypts has.
	writer := keyring{t, t.TempDir()}
	t.Cleanup(writer.stopAgent)
	writer.gpg(k.gpg("", "--armor", "--export"), "--import")
	writer.host("password: "+oneLine).refused(t, Options{}, "has no secret key")

	f := files{
		"cloud":         "gpg_keydir: " + k.dir + "\nfile: {driver: yaml, gpg: true, files: [DIR/secrets]}",
		"secrets":       "ssh: {pw: " + oneLine + ", user: ops}\nunused: " + block(newKeyring(t, "").encrypt("x")),
		"inventory.csv": "name,grains.all,password,sudo_password\nweb,sdb://file/ssh,sdb://file/ssh:pw,sdb://file/ssh:pw",
	}
	h = f.host(t)
	same(t, h.Login, model.Login{Host: "web", Password: secret, SudoPassword: secret})
	sameYAML(t, h.Grains, `{all: {pw: hunter2, user: ops}}`)
}

func TestGPGFailures(t *testing.T) {
	k, locked := newKeyring(t, ""), newKeyring(t, "words")
	message := k.encrypt(secret)
	lines := strings.Split(message, "\n")
	for text, want := range map[string]string{
		block(locked.encrypt(secret)):                         "map:4:15: cannot decrypt the PGP message: " + k.dir + " has no secret key ",
		block(strings.Replace(message, lines[3]+"\n", "", 1)): "damaged",
		block(strings.Join(lines[:4], "\n")):                  "it has no END line",
		block(k.encrypt("\n")):                                "it is empty",
		block(k.encrypt("\xff")):                              "not UTF-8",
	} {
		k.host("password: "+text).refused(t, Options{}, want)
	}
	locked.host("password: "+block(locked.encrypt(secret))).refused(t, Options{}, "if the key has a passphrase")

	password := "password: " + block(message)
	oneHost(password).refused(t, Options{Lenient: true},
		"password is a PGP message, and nothing decrypts it (start a map or roster with #!jinja|yaml|gpg")
	keyring{t, "DIR/gone"}.host(password).refused(t, Options{}, "cannot read the keys in gone: no such file")
	t.Run("without gpg", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		k.host(password).refused(t, Options{}, "gpg is not installed")
		same(t, len(k.host(password).load(t, Options{Lenient: true}).Warnings), 0)
	})
}
