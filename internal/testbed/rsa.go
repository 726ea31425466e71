package testbed

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"sync"
)

// A KeyPair is the text of Salt's .pem and .pub files.
type KeyPair struct{ Private, Public string }

// NewKeyPair makes a key pair as Salt does.
func NewKeyPair() KeyPair {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		panic(err)
	}
	return KeyPair{
		Private: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		Public:  string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
	}
}

// What masters share.
var (
	masterKeyPair  = sync.OnceValue(NewKeyPair)
	signingKeyPair = sync.OnceValue(NewKeyPair)
)

// PutKeyPair writes path.pem and path.pub.
func (h *Host) PutKeyPair(path string, pair KeyPair) {
	h.bed.t.Helper()
	h.WriteFile(path+".pem", pair.Private, 0o400)
	h.WriteFile(path+".pub", pair.Public, 0o644)
}
