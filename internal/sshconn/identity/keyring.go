// Package identity finds the keys with which the operator can log in: key files,
// their certificates, and an agent.
package identity

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"saltstrap/internal/fault"
)

const (
	agentTimeout = 10 * time.Second
)

// Keyring reads each key file and agent once for a whole run. Its zero value is ready.
type Keyring struct {
	mu     sync.Mutex
	files  map[string]*keyFile
	agents map[string][]ssh.Signer
	conns  []net.Conn

	// unlocking guards what unlock keeps in a keyFile, and puts prompts in a row.
	unlocking sync.Mutex
}

// keyFile is a private key, a public key whose private half is in an agent, or neither.
type keyFile struct {
	path string
	// err says why the file is of no use.
	err error
	// public is nil for an encrypted PEM key without a .pub file.
	public      ssh.PublicKey
	certificate *ssh.Certificate
	signer      ssh.Signer
	encrypted   []byte

	unlocked map[string]unlocked // by configured passphrase
}

type unlocked struct {
	signer ssh.Signer
	err    error
}

// Close lets go of the agents.
func (k *Keyring) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, conn := range k.conns {
		_ = conn.Close()
	}
	k.conns, k.agents = nil, nil
}

func (k *Keyring) file(path string) *keyFile {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.files == nil {
		k.files = map[string]*keyFile{}
	}
	if k.files[path] == nil {
		k.files[path] = readKeyFile(path)
	}
	return k.files[path]
}

func readKeyFile(path string) *keyFile {
	file := &keyFile{path: path, unlocked: map[string]unlocked{}}
	file.certificate, _ = readPublic(path + "-cert.pub").(*ssh.Certificate)
	text, err := os.ReadFile(path)
	if err == nil {
		file.signer, err = ssh.ParsePrivateKey(text)
	}
	if err == nil {
		file.public = file.signer.PublicKey()
		return file
	}
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		file.encrypted, file.public = text, locked.PublicKey
	} else {
		file.err, file.public = err, readPublic(path)
	}
	if file.public == nil {
		file.public = readPublic(path + ".pub")
	}
	return file
}

func readPublic(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

// agent returns nothing for an agent that is gone or silent, as ssh carries on without one.
func (k *Keyring) agent(socket string) []ssh.Signer {
	k.mu.Lock()
	defer k.mu.Unlock()
	if signers, known := k.agents[socket]; known || socket == "" {
		return signers
	}
	if k.agents == nil {
		k.agents = map[string][]ssh.Signer{}
	}
	k.agents[socket] = nil
	ctx, cancel := context.WithTimeout(context.Background(), agentTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil
	}
	k.conns = append(k.conns, conn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	k.agents[socket], _ = agent.NewClient(conn).Signers()
	return k.agents[socket]
}

// unlock decrypts a key with the configured passphrase, or else asks. Either
// happens once, whatever comes of it.
func (k *Keyring) unlock(file *keyFile, passphrase string, ask func(string) (string, error)) (ssh.Signer, error) {
	k.unlocking.Lock()
	defer k.unlocking.Unlock()
	result, known := file.unlocked[passphrase]
	if !known {
		result.signer, result.err = decrypt(file, passphrase, ask)
		file.unlocked[passphrase] = result
	}
	return result.signer, result.err
}

// opened returns the key if the operator has already typed its passphrase.
func (k *Keyring) opened(file *keyFile) ssh.Signer {
	if !k.unlocking.TryLock() { // a login under way must not wait for a prompt
		return nil
	}
	defer k.unlocking.Unlock()
	return file.unlocked[""].signer
}

func decrypt(file *keyFile, passphrase string, ask func(string) (string, error)) (ssh.Signer, error) {
	const hint = "add the key to your agent with ssh-add, set key_passphrase, or run on a terminal to be asked for its passphrase"
	if passphrase == "" {
		if ask == nil {
			return nil, fault.New(fault.KeyLocked, "the key %s is encrypted", file.path).WithHint(hint)
		}
		var err error
		if passphrase, err = ask(file.path); err != nil {
			return nil, fault.New(fault.KeyLocked, "the key %s is encrypted: %w", file.path, err).WithHint(hint)
		}
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(file.encrypted, []byte(passphrase))
	if err != nil {
		return nil, fault.New(fault.KeyLocked, "the passphrase does not open the key %s: %w", file.path, err).
			WithHint("check the passphrase, or add the key to your agent with ssh-add")
	}
	return signer, nil
}
