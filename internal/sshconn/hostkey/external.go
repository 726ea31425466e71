package hostkey

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
	"saltstrap/internal/text"
)

const commandTimeout = 30 * time.Second

// runCommand asks KnownHostsCommand as ssh does: before the handshake, with no key, for
// the order of key types, and then about the key that the machine showed.
func (c *Check) runCommand(shown ssh.PublicKey) error {
	if len(c.query.Command) == 0 {
		return nil
	}
	reason, keyType, fingerprint, encoded := "ORDER", "NONE", "NONE", "NONE"
	if shown != nil {
		reason, keyType, fingerprint = "HOSTNAME", shown.Type(), ssh.FingerprintSHA256(plainKey(shown))
		encoded = base64.StdEncoding.EncodeToString(shown.Marshal())
	}
	tokens := strings.NewReplacer("%%", "%", "%H", c.name, "%I", reason, "%t", keyType, "%f", fingerprint, "%K", encoded)
	var args []string
	for _, word := range c.query.Command {
		args = append(args, tokens.Replace(word))
	}
	printed, err := run(nil, args...)
	if err != nil {
		return fault.New(fault.HostKeySetting, "the KnownHostsCommand for %s failed: %w", c.name, err).
			WithHint("mend it until \"ssh %s\" works, or pin the key with ssh_host_key", c.query.Host)
	}
	listing := newFile("KnownHostsCommand")
	for line := range bytes.Lines(printed) {
		listing.index(line)
	}
	listed := slices.Concat(listing.lookup(c.name, nil), matching(listing.hashedKeys.all, c.name))
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.listed = listed
	return nil
}

// checkRevoked applies RevokedHostKeys. As with ssh, a file that cannot be read refuses every key.
func (c *Check) checkRevoked(shown ssh.PublicKey) error {
	if c.query.RevokedFile == "" {
		return nil
	}
	revoked, err := isRevoked(c.query.RevokedFile, shown)
	switch {
	case err != nil:
		return fault.New(fault.HostKeySetting, "cannot read RevokedHostKeys %s: %w", c.query.RevokedFile, err).
			WithHint("make it a list of public keys or a revocation list from ssh-keygen -k, or take the setting out")
	case revoked:
		return fault.New(fault.HostKeyRevoked, "the SSH host key of %s (%s) is revoked by RevokedHostKeys %s",
			c.name, ssh.FingerprintSHA256(plainKey(shown)), c.query.RevokedFile).WithHint("give the machine a new host key")
	}
	return nil
}

func isRevoked(path string, shown ssh.PublicKey) (bool, error) {
	list, err := os.ReadFile(path)
	if err != nil {
		return false, err
	}
	if bytes.HasPrefix(list, []byte("SSHKRL\n")) {
		verdict, err := run(ssh.MarshalAuthorizedKey(shown), "ssh-keygen", "-Q", "-f", path, "/dev/stdin")
		if bytes.HasSuffix(verdict, []byte("REVOKED\n")) {
			return true, nil
		}
		return false, err
	}
	certificate, certified := shown.(*ssh.Certificate)
	for number, line := range bytes.Split(list, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		key, _, _, _, err := ssh.ParseAuthorizedKey(line)
		if err != nil {
			return false, fmt.Errorf("line %d is not a public key", number+1)
		}
		if same(plainKey(key), plainKey(shown)) || certified && same(key, certificate.SignatureKey) {
			return true, nil
		}
	}
	return false, nil
}

func run(stdin []byte, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var complaint text.Tail
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(stdin), &complaint, time.Second
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w%s", err, text.LastWords(complaint.String()))
	}
	return printed, err
}
