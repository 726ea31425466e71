package registry

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// loadTLS returns nil when no file is named.
func loadTLS(t model.TLS) (*tls.Config, error) {
	if t == (model.TLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CA != "" {
		text, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, badCertificate("reading the registry's CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, badCertificate("the registry's CA file %s holds no PEM certificate", t.CA)
		}
	}
	if t.Key == "" {
		t.Key = t.Cert
	}
	if t.Key != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, badCertificate("loading the registry's client certificate %q and key %q: %w", t.Cert, t.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func badCertificate(format string, args ...any) *fault.Error {
	return fault.New(fault.RegistryCertificate, format, args...).
		WithHint("under saltstrap.registry, name the CA that signed the server's certificate, " +
			"and a client certificate and key that the server trusts")
}

// connectionFault goes by the text, as both clients flatten a failed handshake into a string.
func connectionFault(where string, err error) *fault.Error {
	if text := err.Error(); strings.Contains(text, "x509: ") || strings.Contains(text, "tls: ") {
		return badCertificate("TLS with %s failed: %w", where, err)
	}
	return fault.New(fault.RegistryUnreachable, "%s does not answer: %w", where, err).
		WithHint("check the address, that a majority of its members is up, and whether it demands TLS or a client certificate")
}
