// Package hostkey decides whether a machine's SSH key is the right one, by a pin
// or by known_hosts files, and records new keys.
package hostkey

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
)

// Store holds the known_hosts files of a run. Its zero value is ready.
type Store struct {
	// mu also guards every Check, which an abandoned handshake may still use.
	mu    sync.Mutex
	files map[string]*file
}

// Query says which machine is expected, and what vouches for it.
type Query struct {
	// Name is what the operator calls the machine.
	Name string
	Host string
	Port int
	// Alias replaces Host and Port in the files.
	Alias string
	// Pin is "TYPE BASE64" or "SHA256:...". It decides alone.
	Pin string
	// Policy is strict, off, or accept-new, which is the default.
	Policy  string
	Replace bool
	// File, if set, replaces UserFiles. New keys go to the first of those.
	File                   string
	UserFiles, GlobalFiles []string
	// Command is KnownHostsCommand, with the tokens for the name and the key still in it.
	Command []string
	// RevokedFile is RevokedHostKeys. It overrules the pin and the policy.
	RevokedFile string
}

// Check is the judgement of one machine's key.
type Check struct {
	store *Store
	query Query
	// name is how the files spell the machine.
	name         string
	user, global []*file
	// types are the key types to ask for, the best first.
	types        []string
	certificates bool
	fingerprint  string
	// planned is set by Expect.
	planned string
	// mismatched are the keys that did not fit a fingerprint; retry asks for another.
	mismatched []string
	retry      bool
	// reordered says that a key was refused once already, to ask for a type that is on record.
	reordered bool
	// listed is what Command printed.
	listed []*entry
	notes  []string
}

var keyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}

// Check reads what is known about the machine.
func (s *Store) Check(query Query) (*Check, error) {
	c := &Check{store: s, query: query, name: strings.ToLower(cmp.Or(query.Alias, query.Host)), types: slices.Clone(keyTypes)}
	if query.Alias == "" && query.Port != 22 {
		c.name = fmt.Sprintf("[%s]:%d", c.name, query.Port)
	}
	switch {
	case !slices.Contains([]string{"", "strict", "accept-new", "off"}, query.Policy):
		return nil, fault.New(fault.HostKeySetting, "%q is not a host key policy", query.Policy).
			WithHint("use --host-key-policy strict, accept-new or off")
	case query.Pin != "":
		return c, c.readPin()
	case query.Policy == "off":
		return c, nil
	case query.File != "":
		query.UserFiles = []string{query.File}
	}
	if err := c.runCommand(nil); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.user, c.global = s.open(query.UserFiles), s.open(query.GlobalFiles)
	known, err := c.known(nil)
	for _, f := range slices.Concat(c.global, c.user) {
		for _, keyType := range keyTypes {
			if f.hashedKeys.byType[keyType] > len(f.hashedKeys.all)/2 {
				c.prefer(keyType)
			}
		}
	}
	for _, e := range known {
		c.certificates = c.certificates || e.marker == "cert-authority"
		if e.marker == "" {
			c.prefer(e.key.Type())
		}
	}
	return c, err
}

func (s *Store) open(paths []string) []*file {
	if s.files == nil {
		s.files = map[string]*file{}
	}
	var files []*file
	for _, path := range paths {
		if s.files[path] == nil {
			s.files[path] = newFile(path)
		}
		files = append(files, s.files[path])
	}
	return files
}

func (c *Check) known(shown ssh.PublicKey) ([]*entry, error) {
	var known []*entry
	for _, f := range slices.Concat(c.user, c.global) {
		if err := f.refresh(); err != nil {
			return nil, fault.New(fault.HostKeySetting, "cannot read the known hosts: %w", err).
				WithHint("fix the file's permissions, or name another with known_hosts_file")
		}
		known = append(known, f.lookup(c.name, shown)...)
	}
	return append(known, c.listed...), nil
}

// prefer keeps a machine with several keys from showing one that is not on record.
func (c *Check) prefer(keyType string) {
	if at := slices.Index(c.types, keyType); at > 0 {
		c.types = slices.Insert(slices.Delete(c.types, at, at+1), 0, keyType)
	}
}

func (c *Check) readPin() error {
	pin := strings.TrimSpace(c.query.Pin)
	if strings.HasPrefix(pin, "SHA256:") {
		c.fingerprint = strings.TrimRight(pin, "=")
		return nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(pin))
	if err != nil {
		return fault.New(fault.HostKeySetting, "the ssh_host_key of %s is neither a public key nor a fingerprint", c.query.Name).
			WithHint("write it as \"ssh-ed25519 AAAA...\" or \"SHA256:...\"")
	}
	c.fingerprint = ssh.FingerprintSHA256(key)
	c.types = []string{key.Type()}
	c.types = append(c.types, slices.DeleteFunc(slices.Clone(keyTypes), func(t string) bool { return t == key.Type() })...)
	return nil
}

// Algorithms returns the host key algorithms to offer, the best first.
func (c *Check) Algorithms() []string {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	var certified, plain []string
	for _, keyType := range c.types {
		if keyType == ssh.KeyAlgoRSA {
			plain = append(plain, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		plain = append(plain, keyType)
	}
	if c.certificates {
		for _, algorithm := range plain {
			certified = append(certified, algorithm+"-cert-v01@openssh.com")
		}
	}
	return append(certified, plain...)
}

// TryAnotherType reports whether the last key missed a pin or a record that one of
// the machine's other keys may still fit.
func (c *Check) TryAnotherType() bool {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	retry := c.retry
	c.retry = false
	return retry
}

// Notes returns what was recorded.
func (c *Check) Notes() []string {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	return slices.Clone(c.notes)
}

// Verify is an ssh.HostKeyCallback.
func (c *Check) Verify(_ string, _ net.Addr, key ssh.PublicKey) error {
	if err := c.checkRevoked(key); err != nil {
		return err
	}
	if err := c.checkPlanned(key); err != nil {
		return err
	}
	if c.fingerprint == "" && c.query.Policy != "off" {
		if err := c.runCommand(key); err != nil {
			return err
		}
		c.searchHashed(plainKey(key))
	}
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	switch {
	case c.fingerprint != "":
		return c.verifyPin(key)
	case c.query.Policy == "off":
		return nil
	}
	return c.verifyKnown(key)
}

// searchHashed does the slow part of a lookup ahead, outside the store's lock.
func (c *Check) searchHashed(key ssh.PublicKey) {
	for _, f := range slices.Concat(c.user, c.global) {
		c.store.mu.Lock()
		hashed := f.hashedKeys
		c.store.mu.Unlock()
		hashed.lookup(c.name, key)
	}
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func (c *Check) verifyPin(key ssh.PublicKey) error {
	shown := ssh.FingerprintSHA256(key)
	if shown == c.fingerprint {
		return nil
	}
	// The type goes last, so a machine that has no other shows the same key again.
	if !slices.Contains(c.mismatched, shown) {
		c.mismatched = append(c.mismatched, shown)
		c.types = append(slices.DeleteFunc(c.types, func(t string) bool { return t == key.Type() }), key.Type())
		c.retry = len(c.mismatched) < len(keyTypes) && strings.Contains(c.query.Pin, "SHA256:")
	}
	return fault.New(fault.HostKeyChanged, "the SSH host key of %s is %s, but ssh_host_key pins %s", c.name, c.mismatched[0],
		c.fingerprint).
		WithHint("if the machine was reinstalled, check its new key on its console and update ssh_host_key")
}

func same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
