package repos

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"time"

	"saltstrap/internal/testbed"
)

// Authority is a certificate authority that lasts for one test.
type Authority struct {
	// PEM is its certificate, for whoever is to trust it.
	PEM string

	root tls.Certificate
}

// NewAuthority makes an authority that nobody trusts yet.
func NewAuthority(t testbed.T) Authority {
	t.Helper()
	root := issue(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "saltstrap test CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	return Authority{PEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Leaf.Raw})), root: root}
}

// Serve serves files over https, with a certificate from this authority.
func (a Authority) Serve(t testbed.T, files Files) *Server {
	t.Helper()
	certificate := issue(t, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "mirror"},
		IPAddresses: []net.IP{net.ParseIP(testbed.BridgeAddr)},
		KeyUsage:    x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &a.root)
	return serveWith(t, files, func(server *httptest.Server) {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
	})
}

// issue makes a key and its certificate, which signs itself if issuer is nil.
func issue(t testbed.T, template *x509.Certificate, issuer *tls.Certificate) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 1)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
