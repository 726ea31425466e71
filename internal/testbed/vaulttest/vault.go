// Package vaulttest starts a real Vault server for a test.
package vaulttest

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/vault/api"
)

// patience is how long the server gets for anything on a loaded machine.
const patience = 2 * time.Minute

// Server speaks TLS on loopback, and has KV 2 at secret/ and KV 1 at old/. It ends with its test.
type Server struct {
	// URL is for VAULT_ADDR, and CA is the path for VAULT_CACERT.
	URL, CA string
	// Root is logged in with the root token.
	Root *api.Client

	t testing.TB
}

const configuration = `
storage "inmem" {}
listener "tcp" {
  address       = %q
  tls_cert_file = "ca.pem"
  tls_key_file  = "key.pem"
}
api_addr           = %q
disable_clustering = true
disable_mlock      = true
`

// Start skips the test on a machine without vault, or fails it in CI.
func Start(t testing.TB) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that start Vault")
	}
	if _, err := exec.LookPath("vault"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("vault is not installed: see scripts/deps")
	}
	// httptest has a certificate for loopback, and finds a free port.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	dir := t.TempDir()
	s := &Server{URL: lender.URL, CA: filepath.Join(dir, "ca.pem"), t: t}
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	s.check(err)
	s.check(os.WriteFile(s.CA, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	s.check(os.WriteFile(filepath.Join(dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	s.check(os.WriteFile(filepath.Join(dir, "vault.hcl"), fmt.Appendf(nil, configuration, lender.Listener.Addr().String(), s.URL), 0o600))
	s.run(dir)
	s.unseal()
	s.Write("sys/mounts/secret", `{"type": "kv", "options": {"version": "2"}}`)
	s.Write("sys/mounts/old", `{"type": "kv"}`)
	// A KV 2 engine refuses requests for a moment after it is mounted.
	s.Await("KV 2 is ready", func() bool {
		_, err := s.Root.Logical().Read("secret/config")
		return err == nil
	})
	return s
}

func (s *Server) run(dir string) {
	log, err := os.Create(filepath.Join(dir, "log"))
	s.check(err)
	defer log.Close()
	server := exec.Command("vault", "server", "-config=vault.hcl")
	// Without a bus of its own, a keyring library in vault would start a dbus-daemon that outlives it.
	server.Env = []string{"HOME=" + dir, "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(dir, "none")}
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	s.check(server.Start())
	s.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if text, _ := os.ReadFile(log.Name()); s.t.Failed() {
			s.t.Logf("Vault's log ends:\n%s", text[max(0, len(text)-1000):])
		}
	})
}

func (s *Server) unseal() {
	config := api.DefaultConfig()
	config.Address, config.AgentAddress, config.MaxRetries = s.URL, "", 0
	s.check(config.ConfigureTLS(&api.TLSConfig{CACert: s.CA}))
	var err error
	s.Root, err = api.NewClient(config)
	s.check(err)
	s.Root.ClearToken()
	s.Await("it listens", func() bool {
		_, err := s.Root.Sys().InitStatus()
		return err == nil
	})
	keys, err := s.Root.Sys().Init(&api.InitRequest{SecretShares: 1, SecretThreshold: 1})
	s.check(err)
	_, err = s.Root.Sys().Unseal(keys.Keys[0])
	s.check(err)
	s.Root.SetToken(keys.RootToken)
}

// Write sends a JSON body to a path of the HTTP API, and gives the answer, which may be nil.
func (s *Server) Write(path, body string) *api.Secret {
	s.t.Helper()
	answer, err := s.Root.Logical().WriteBytes(path, []byte(body))
	s.check(err)
	return answer
}

// Put stores the fields, a JSON object, below secret/.
func (s *Server) Put(path, fields string) {
	s.t.Helper()
	s.Write("secret/data/"+path, `{"data": `+fields+`}`)
}

// Policy makes a policy that may read the API paths that match pattern.
func (s *Server) Policy(name, pattern string) {
	s.t.Helper()
	s.check(s.Root.Sys().PutPolicy(name, fmt.Sprintf(`path %q { capabilities = ["read"] }`, pattern)))
}

// Token makes a token from the JSON body of auth/token/create.
func (s *Server) Token(body string) string {
	s.t.Helper()
	return s.Write("auth/token/create", body).Auth.ClientToken
}

// ExpiredToken gives a token that could read everything, once its time is up.
func (s *Server) ExpiredToken() string {
	s.t.Helper()
	token := s.Token(`{"ttl": "1s"}`)
	s.Await("the token has expired", func() bool {
		_, err := s.Root.Auth().Token().Lookup(token)
		return err != nil
	})
	return token
}

// Seal leaves the server sealed for good.
func (s *Server) Seal() {
	s.t.Helper()
	s.check(s.Root.Sys().Seal())
}

// Await waits until done reports true, and fails the test if it never does.
func (s *Server) Await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("Vault: gave up waiting until %s", what)
		}
	}
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
