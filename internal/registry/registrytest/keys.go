package registrytest

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"

	"saltstrap/internal/pki"
)

// Key returns a well-formed 2048-bit public key, another for each number.
// Nobody has its private half, which makes thousands of them cheap.
func Key(number int) pki.PublicKey {
	modulus := new(big.Int).Lsh(big.NewInt(1), 2047)
	modulus.Add(modulus, big.NewInt(2*int64(number)+1))
	der, err := x509.MarshalPKIXPublicKey(&rsa.PublicKey{N: modulus, E: 65537})
	if err != nil {
		panic(err)
	}
	return pki.Clean(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
}
