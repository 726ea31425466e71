package registrytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"saltstrap/internal/model"
)

// Authority is a throwaway CA with one certificate that serves servers and clients alike.
type Authority struct {
	model.TLS
	// Bundle is a file that holds the certificate and its key.
	Bundle string

	client *tls.Config
}

// NewAuthority issues the certificate for loopback and any further addresses.
func NewAuthority(t testing.TB, addresses ...string) Authority {
	t.Helper()
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, address := range append([]string{"127.0.0.1"}, addresses...) {
		leaf.IPAddresses = append(leaf.IPAddresses, net.ParseIP(address))
	}
	rootKey, leafKey := newKey(t), newKey(t)
	ca := sign(t, root, root, rootKey, rootKey)
	cert := sign(t, leaf, root, leafKey, rootKey)
	der, err := x509.MarshalPKCS8PrivateKey(leafKey)
	must(t, err)
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})

	pair, err := tls.X509KeyPair(cert, key)
	must(t, err)
	client := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	client.RootCAs.AppendCertsFromPEM(ca)

	dir := t.TempDir()
	save := func(name string, text []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
		return filepath.Join(dir, name)
	}
	return Authority{
		TLS:    model.TLS{CA: save("ca.pem", ca), Cert: save("cert.pem", cert), Key: save("key.pem", key)},
		Bundle: save("bundle.pem", slices.Concat(cert, key)), client: client,
	}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	return key
}

func sign(t testing.TB, subject, issuer *x509.Certificate, key, issuerKey *ecdsa.PrivateKey) []byte {
	t.Helper()
	subject.NotBefore, subject.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, subject, issuer, &key.PublicKey, issuerKey)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
