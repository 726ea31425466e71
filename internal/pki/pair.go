package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"strconv"
)

// Pair is a minion's key pair in the encodings that Salt writes.
type Pair struct {
	Public  PublicKey
	Private PrivateKey
}

// PrivateKey is PEM text. It prints as a mask.
type PrivateKey []byte

// Format hides the key from every fmt verb.
func (PrivateKey) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte("(private key)")) }

// Generate makes a new RSA pair.
func Generate(bits int) (Pair, error) {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	if err != nil {
		return Pair{}, fmt.Errorf("generating a %d-bit key: %w", bits, err)
	}
	return encode(key)
}

// ParsePair reads an unencrypted PKCS#1 or PKCS#8 key and derives its public half.
func ParsePair(private []byte) (Pair, error) {
	block, _ := pem.Decode(private)
	if block == nil {
		return Pair{}, errors.New("not PEM text")
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return encode(key)
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return Pair{}, errors.New("not an unencrypted RSA private key")
	}
	return encode(key)
}

// FromNumbers encodes the RSA key with a modulus and an exponent, both in hex. It is empty if they are not numbers.
func FromNumbers(modulus, exponent string) PublicKey {
	n, isNumber := new(big.Int).SetString(modulus, 16)
	e, err := strconv.ParseInt(exponent, 16, 32)
	if !isNumber || err != nil {
		return ""
	}
	key, _ := encodePublic(&rsa.PublicKey{N: n, E: int(e)})
	return key
}

// SameNumber reports whether two texts encode one RSA key. Salt would still tell
// them apart, so this only decides whether a minion.pub belongs to a minion.pem.
func (k PublicKey) SameNumber(other PublicKey) bool {
	a, b := k.parse(), other.parse()
	return a != nil && b != nil && a.Equal(b)
}

// Valid reports whether the text is an RSA public key.
func (k PublicKey) Valid() bool { return k.parse() != nil }

// Bits is the size of an RSA key, and zero for any other text.
func (k PublicKey) Bits() int {
	if key := k.parse(); key != nil {
		return key.N.BitLen()
	}
	return 0
}

func (k PublicKey) parse() *rsa.PublicKey {
	block, _ := pem.Decode([]byte(k))
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
	key, _ := parsed.(*rsa.PublicKey)
	return key
}

func encodePublic(key *rsa.PublicKey) (PublicKey, error) {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return "", fmt.Errorf("encoding a public key: %w", err)
	}
	return Clean(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))), nil
}

func encode(key *rsa.PrivateKey) (Pair, error) {
	public, err := encodePublic(&key.PublicKey)
	if err != nil {
		return Pair{}, err
	}
	return Pair{Public: public, Private: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})}, nil
}
