package testbed

import (
	"sync"

	"saltstrap/internal/pki"
)

// A KeyPair is the text of Salt's .pem and .pub files.
type KeyPair struct{ Private, Public string }

// NewKeyPair makes a key pair as Salt does.
func NewKeyPair() KeyPair {
	pair, err := pki.Generate(2048)
	if err != nil {
		panic(err)
	}
	return KeyPair{Private: string(pair.Private), Public: string(pair.Public.File())}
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
