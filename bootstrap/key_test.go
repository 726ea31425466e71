package bootstrap

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltstrap/internal/pki"
)

func TestTheHostDerivesThePublicHalfOfAWholeRSAKeyOnly(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	pkcs1 := string(pair.Private)
	block, _ := pem.Decode(pair.Private)
	rsaKey, _ := x509.ParsePKCS1PrivateKey(block.Bytes)
	pkcs8 := func(key any) string {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			t.Fatal(err)
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	}
	lines := strings.SplitAfter(pkcs1, "\n")
	for name, c := range map[string]struct {
		file string
		want pki.PublicKey
	}{
		"as Salt writes it":      {pkcs1, pair.Public},
		"PKCS#8":                 {pkcs8(rsaKey), pair.Public},
		"CRLF, with no last one": {strings.TrimSpace(strings.ReplaceAll(pkcs1, "\n", "\r\n")), pair.Public},
		"after a comment":        {"Bag Attributes\n" + pkcs1, pair.Public},
		"truncated":              {pkcs1[:len(pkcs1)/2], ""},
		"a line lost":            {strings.Replace(pkcs1, lines[15], "", 1), ""},
		"encrypted":              {lines[0] + "Proc-Type: 4,ENCRYPTED\n\n" + strings.Join(lines[1:], ""), ""},
		"not RSA":                {pkcs8(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))), ""},
		"a public key":           {string(pair.Public.File()), ""},
		"empty":                  {"", ""},
	} {
		file := filepath.Join(t.TempDir(), "minion.pem")
		if err := os.WriteFile(file, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := exec.Command("sh", "-c", script("public-half")+`public_half "$0"`, file).Output()
		modulus, exponent, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
		if got := pki.FromNumbers(modulus, exponent); err != nil || got != c.want || c.want == "" && len(out) > 0 {
			t.Errorf("%s: it printed %q: %v", name, out, err)
		}
	}
}
