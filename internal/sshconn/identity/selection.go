package identity

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
)

// Query says where the keys for one login may come from.
type Query struct {
	// KeyFile, if set, is the only key.
	KeyFile, Passphrase string
	Ask                 func(keyFile string) (string, error)
	// Files are skipped where they are missing or unusable.
	Files, Certificates []string
	// Agent is a socket, or empty. FilesOnly leaves out its keys that no file names.
	Agent     string
	FilesOnly bool
}

// Selection is the keys for one login.
type Selection struct {
	ring    *Keyring
	query   Query
	offered int
	// wanted is an encrypted key that the server would take.
	wanted atomic.Pointer[keyFile]
	// chosen, from source, is the configured or the unlocked key.
	chosen ssh.Signer
	source *keyFile
}

// Select fails if the query's KeyFile cannot be used. It may ask for its passphrase.
func (k *Keyring) Select(query Query) (*Selection, error) {
	s := &Selection{ring: k, query: query}
	if query.KeyFile == "" {
		return s, nil
	}
	s.source = k.file(query.KeyFile)
	if s.chosen = s.ready(s.source); s.chosen != nil {
		return s, nil
	}
	if s.source.encrypted == nil {
		return nil, fault.New(fault.KeyUnusable, "cannot use the key %s: %w", query.KeyFile, s.source.err).
			WithHint("key_filename must name a private key in OpenSSH or PEM format, or a key that your agent holds")
	}
	var err error
	s.chosen, err = k.unlock(s.source, query.Passphrase, query.Ask)
	return s, err
}

// Configured reports whether the operator named the key for this login.
func (s *Selection) Configured() bool { return s.query.KeyFile != "" }

// ready returns a file's key if it can sign without a passphrase.
func (s *Selection) ready(file *keyFile) ssh.Signer {
	if file.signer != nil || file.public == nil {
		return file.signer
	}
	for _, signer := range s.ring.agent(s.query.Agent) {
		if same(signer.PublicKey(), file.public) {
			return signer
		}
	}
	return s.ring.opened(file)
}

// Signers returns the keys in the order to offer them: those of files, the
// agent's others, and last the ones that would need a passphrase.
func (s *Selection) Signers() []ssh.Signer {
	if s.chosen != nil {
		return s.withCertificates(s.chosen, s.source)
	}
	var signers, locked []ssh.Signer
	for _, path := range s.query.Files {
		file := s.ring.file(path)
		if signer := s.ready(file); signer != nil {
			signers = append(signers, s.withCertificates(signer, file)...)
		} else if file.encrypted != nil && file.public != nil {
			locked = append(locked, s.withCertificates(lockedKey{file, &s.wanted}, file)...)
		}
	}
	if !s.query.FilesOnly {
		for _, signer := range s.ring.agent(s.query.Agent) {
			if !slices.ContainsFunc(signers, func(have ssh.Signer) bool { return same(have.PublicKey(), signer.PublicKey()) }) {
				signers = append(signers, signer)
			}
		}
	}
	s.offered = len(signers) + len(locked)
	return append(signers, locked...)
}

// withCertificates puts the certificates of a key before it.
func (s *Selection) withCertificates(signer ssh.Signer, file *keyFile) []ssh.Signer {
	certificates := []*ssh.Certificate{file.certificate}
	for _, path := range s.query.Certificates {
		certificate, _ := s.ring.file(path).public.(*ssh.Certificate)
		certificates = append(certificates, certificate)
	}
	var signers []ssh.Signer
	for _, certificate := range certificates {
		if certificate == nil {
			continue
		}
		if certified, err := ssh.NewCertSigner(certificate, signer); err == nil { // else it is another key's
			signers = append(signers, certified)
		}
	}
	return append(signers, signer)
}

// Describe names the keys that Signers returned.
func (s *Selection) Describe() string {
	if s.chosen != nil {
		return "the key " + s.source.path
	}
	return fmt.Sprintf("%d key(s) from your agent and SSH configuration", s.offered)
}

// NeedsUnlocking reports whether the server would take a key that is still encrypted.
func (s *Selection) NeedsUnlocking() bool { return s.wanted.Load() != nil }

// Unlock decrypts that key, which from then on is the only one.
func (s *Selection) Unlock() (err error) {
	s.source = s.wanted.Swap(nil)
	s.chosen, err = s.ring.unlock(s.source, s.query.Passphrase, s.query.Ask)
	return err
}

// lockedKey finds out whether a passphrase is worth asking for: a signature is
// requested only of a key that the server accepts.
type lockedKey struct {
	file   *keyFile
	wanted *atomic.Pointer[keyFile]
}

func (l lockedKey) PublicKey() ssh.PublicKey { return l.file.public }

func (l lockedKey) Sign(io.Reader, []byte) (*ssh.Signature, error) {
	l.wanted.Store(l.file)
	return nil, errors.New("the key is encrypted")
}

// SignWithAlgorithm lets an RSA key be offered with SHA-2.
func (l lockedKey) SignWithAlgorithm(rand io.Reader, data []byte, _ string) (*ssh.Signature, error) {
	return l.Sign(rand, data)
}

func same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
