package secret

import (
	"context"
	"os"
	"regexp"
	"strings"
	"sync"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/source"
)

// PGPHeader starts an encrypted value.
const PGPHeader = "-----BEGIN PGP MESSAGE-----"

var (
	pgpMessage = regexp.MustCompile(`(?s)` + PGPHeader + `.*?-----END PGP MESSAGE-----`)
	lackedKey  = regexp.MustCompile(`(?m)^\[GNUPG:\] NO_SECKEY (\w+)`)
	gpgMessage = regexp.MustCompile(`(?m)^gpg: (?:public key )?decryption failed: (.*)`)
)

// GPG is Salt's gpg renderer. Its keys are the encrypted texts.
type GPG struct {
	// Dir is gpg_keydir.
	Dir string

	program  program
	opened   sync.Once
	closed   *Failure
	messages cache[string]
}

// Check finds a message that was cut short as it was pasted.
func (g *GPG) Check(text string) *Failure {
	if strings.Contains(pgpMessage.ReplaceAllString(text, ""), PGPHeader) {
		return &Failure{"it has no END line", "paste the whole message, and indent every line of it"}
	}
	return nil
}

// Get decrypts each message within text. As in Salt, the line ends after the result are dropped.
func (g *GPG) Get(ctx context.Context, text string) (*saltyaml.Node, *Failure) {
	var failed *Failure
	text = pgpMessage.ReplaceAllStringFunc(text, func(message string) (plain string) {
		if failed == nil {
			plain, failed = g.messages.get(message, func() (string, *Failure) { return g.decrypt(ctx, message) })
		}
		return plain
	})
	return &saltyaml.Node{Kind: saltyaml.String, Text: strings.TrimRight(text, "\n")}, failed
}

func (g *GPG) decrypt(ctx context.Context, message string) (string, *Failure) {
	g.opened.Do(func() {
		if _, err := os.ReadDir(g.Dir); err != nil {
			g.closed = &Failure{"cannot read the keys in " + g.Dir + ": " + source.Cause(err),
				"set gpg_keydir in the cloud file, such as ~/.gnupg"}
		}
	})
	if g.closed != nil {
		return "", g.closed
	}
	// Salt's manual has people write a message on one line, with \n for its line ends.
	stdin := strings.NewReader(strings.ReplaceAll(message, `\n`, "\n"))
	end, failed := g.program.run(ctx, DefaultTimeout, stdin, "gpg", "--homedir", g.Dir, "--batch", "--no-tty", "--status-fd", "2",
		"--decrypt")
	status := func(word string) bool { return strings.Contains(end.stderr, "[GNUPG:] "+word) }
	switch lacked := lackedKey.FindStringSubmatch(end.stderr); {
	case failed != nil:
		return "", failed
	// gpg also exits with 2 for a signer whom it does not know, which Salt lets pass.
	case end.exit == nil || status("DECRYPTION_OKAY") && !status("DECRYPTION_FAILED") && !status("BADSIG"):
		return end.stdout, checkText(end.stdout)
	// One key that it has, among several recipients, means another cause.
	case lacked != nil && strings.Count(end.stderr, "[GNUPG:] NO_SECKEY") >= strings.Count(end.stderr, "[GNUPG:] ENC_TO"):
		return "", &Failure{g.Dir + " has no secret key " + lacked[1], "import the key there, or set gpg_keydir in the cloud file"}
	}
	if said := gpgMessage.FindStringSubmatch(end.stderr); said != nil {
		return "", &Failure{"gpg says: " + said[1], "if the key has a passphrase, export GPG_TTY=$(tty) or unlock the key first"}
	}
	return "", &Failure{"gpg finds it damaged or badly signed", "paste the whole output of gpg --armor --encrypt below a |"}
}
