package simhost

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math"
	"math/big"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Keys returns n different RSA-4096 keys. Real hosts would each spend their
// own processor on one. These share their primes instead, which makes them quick and worthless.
func Keys(n int) ([]string, error) {
	sources := make([]*rsa.PrivateKey, int(math.Sqrt(float64(n)/2))+2)
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range sources {
		group.Go(func() (err error) {
			sources[i], err = rsa.GenerateKey(rand.Reader, 4096)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var primes []*big.Int
	for _, source := range sources {
		primes = append(primes, source.Primes...)
	}
	keys := make([]string, len(primes)*(len(primes)-1)/2)
	for i, p := range primes {
		for j, q := range primes[:i] {
			group.Go(func() error { keys[i*(i-1)/2+j] = keyOf(p, q); return nil })
		}
	}
	return keys[:n], group.Wait()
}

func keyOf(p, q *big.Int) string {
	const exponent = 65537
	one := big.NewInt(1)
	totient := new(big.Int).Mul(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one))
	key := &rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: new(big.Int).Mul(p, q), E: exponent},
		D:         new(big.Int).ModInverse(big.NewInt(exponent), totient),
		Primes:    []*big.Int{p, q},
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}
