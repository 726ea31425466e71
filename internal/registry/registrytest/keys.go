package registrytest

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"strconv"

	"saltstrap/internal/pki"
)

// Key returns a well-formed 2048-bit public key, another for each number.
// Nobody has its private half, which makes thousands of them cheap.
func Key(number int) pki.PublicKey {
	sum := sha256.Sum256([]byte(strconv.Itoa(number)))
	modulus := new(big.Int).SetBytes(bytes.Repeat(sum[:], 8))
	modulus.SetBit(modulus, 2047, 1).SetBit(modulus, 0, 1)
	der, err := x509.MarshalPKIXPublicKey(&rsa.PublicKey{N: modulus, E: 65537})
	if err != nil {
		panic(err)
	}
	return pki.Clean(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
}
