package hostkey

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
)

func (c *Check) verifyKnown(shown ssh.PublicKey) error {
	key, trusted, err := c.judge(shown)
	if trusted || err != nil {
		return err
	}
	if len(c.user) == 0 {
		return nil
	}
	if unlock, err := c.user[0].lock(); err == nil { // otherwise writing fails too, and says why
		defer unlock()
	}
	// Another run may have recorded a key in the meantime.
	if _, trusted, err = c.judge(shown); trusted || err != nil {
		return err
	}
	return c.record(key)
}

// judge returns the plain key. If that is neither trusted nor refused, it is to be recorded.
func (c *Check) judge(shown ssh.PublicKey) (key ssh.PublicKey, trusted bool, err error) {
	known, err := c.known(plainKey(shown))
	if err != nil {
		return nil, false, err
	}
	find := func(marker string, key ssh.PublicKey) bool {
		return slices.ContainsFunc(known, func(e *entry) bool { return e.marker == marker && same(e.key, key) })
	}
	key, signer := shown, shown
	certificate, certified := shown.(*ssh.Certificate)
	if certified {
		key, signer = certificate.Key, certificate.SignatureKey
	}
	if find("revoked", key) || find("revoked", signer) {
		return nil, false, fault.New(fault.HostKeyRevoked, "the SSH host key of %s (%s) is marked @revoked", c.name, ssh.FingerprintSHA256(key)).
			WithHint("give the machine a new host key")
	}
	if find("", key) {
		return key, true, nil
	}
	if certified && find("cert-authority", signer) {
		if err := c.checkCertificate(certificate); err == nil || !c.query.Replace {
			return key, err == nil, err
		}
	}
	return key, false, c.mayRecord(key, known)
}

func (c *Check) checkCertificate(certificate *ssh.Certificate) error {
	err := errors.New("it is not a host certificate")
	if certificate.CertType == ssh.HostCert {
		err = new(ssh.CertChecker).CheckCert(strings.ToLower(cmp.Or(c.query.Alias, c.query.Host)), certificate)
	}
	if err != nil {
		return fault.New(fault.HostKeyUnknown, "the SSH host certificate of %s is not valid: %w", c.name, err).
			WithHint("renew the certificate, or pin the machine's key with ssh_host_key")
	}
	return nil
}

func (c *Check) mayRecord(key ssh.PublicKey, known []*entry) error {
	shown := ssh.FingerprintSHA256(key)
	at := slices.IndexFunc(known, isPlain)
	// The type of a key under a hashed name is not known until now.
	other := slices.IndexFunc(known, func(e *entry) bool { return isPlain(e) && e.hash != nil && e.key.Type() != key.Type() })
	switch {
	case other >= 0 && !c.reordered:
		c.prefer(known[other].key.Type())
		c.reordered, c.retry = true, true
		return fault.New(fault.HostKeyUnknown, "%s showed a key of another type than is on record", c.name)
	case c.query.Replace:
		return nil
	case at >= 0:
		old := known[at]
		return fault.New(fault.HostKeyChanged, "the SSH host key of %s has changed: it is %s, but %s:%d has %s",
			c.name, shown, old.path, old.line, ssh.FingerprintSHA256(old.key)).
			WithHint("somebody may be intercepting the connection; if the machine was reinstalled, use --replace-host-key %s, "+
				"or for a master or gateway remove that line", c.query.Name)
	case c.query.Policy == "strict":
		return fault.New(fault.HostKeyUnknown, "the SSH host key of %s (%s) is not known", c.name, shown).
			WithHint("check it and pin it with ssh_host_key, add it to known_hosts, or use --host-key-policy accept-new")
	}
	return nil
}

func isPlain(e *entry) bool { return e.marker == "" }

func (c *Check) record(key ssh.PublicKey) error {
	shown := ssh.FingerprintSHA256(key)
	note := "recorded new SSH host key " + shown
	for _, f := range c.user {
		known := f.lookup(c.name, key)
		at := slices.IndexFunc(known, isPlain)
		if at < 0 {
			continue
		}
		if err := f.forget(c.name); err != nil {
			return fault.New(fault.HostKeySetting, "cannot replace the SSH host key of %s: %w", c.name, err).
				WithHint("make %s and its directory writable", f.path)
		}
		note = fmt.Sprintf("replaced SSH host key %s with %s", ssh.FingerprintSHA256(known[at].key), shown)
	}
	if err := c.user[0].add(c.name, key); err != nil {
		note = fmt.Sprintf("accepted new SSH host key %s but could not record it: %v", shown, err)
	}
	c.notes = append(c.notes, note)
	return nil
}
