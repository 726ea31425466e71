package pki_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/pki"
)

const example = `-----BEGIN PUBLIC KEY-----
MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEA3c4LCtlmLMe/HathBR3S
WJf0jY77ZhtcfZt3M1uGBl3qe0pyuwbnTM6DMVz4ZYKGb9fUzQIJWC7zA+MaRuQE
iVqi7BqxQ9NaGyWhKGSuvJ1jqDLpviwhxEtPABfY1bT6tAw3BglDRXKtgAL29pxq
nq5H+f8Z5/AaSIMWcC2FJuM3xQ0z+9VrguhI4CIJC7FwPUWxTEFGaUuVlmFMO8Zl
xYuzhBd40S1LnSBhcylV3PltADQ06UC0CP3/fCIm5auHeSXLS3xkM5oYD1f4hgck
uxpuhu5r/6Vtvvik/hlh4EUa87Z0ilt4Da3g+DxrDTh72F1E/ZqrLLibhEr5nmbE
TQIDAQAB
-----END PUBLIC KEY-----
`

func TestFingerprintIsSalts(t *testing.T) {
	const (
		sha256 = "4f:c6:fa:0a:9a:ef:35:15:6f:a0:0d:19:a6:0c:25:d8:f7:77:64:89:bb:4f:63:66:4e:23:71:7a:2d:fa:26:f3"
		md5    = "15:b9:1f:2c:46:06:18:f4:20:c5:c6:5c:0b:b1:7c:5e"
	)
	key := pki.Clean(example)
	if got := key.Fingerprint(); got != sha256 {
		t.Errorf("the fingerprint is %s", got)
	}
	if !key.HasFingerprint(sha256) || !key.HasFingerprint(md5) || key.HasFingerprint("00"+md5[2:]) {
		t.Error("HasFingerprint must take the key's own, of any hash_type, and no other")
	}
	if none := pki.PublicKey(""); none.Fingerprint() != "" || none.HasFingerprint("") {
		t.Error("no key has a fingerprint")
	}
}

func TestKeysCompareAsText(t *testing.T) {
	key := pki.Clean(example)
	for _, same := range []string{strings.TrimSpace(example), "\n " + example + "\n\n", strings.ReplaceAll(example, "\n", "\r\n")} {
		if pki.Clean(same) != key {
			t.Errorf("%q differs", same)
		}
	}
	if rewrapped := pki.Clean(strings.Replace(example, "BR3S\n", "BR3S", 1)); rewrapped == key || !rewrapped.SameNumber(key) {
		t.Error("another line width must be another text of the same number")
	}
	if string(key.File()) != example {
		t.Errorf("the file is %q", key.File())
	}
	if pki.Clean(" \n") != pki.Blank || pki.Clean(string(pki.Blank)) == pki.Blank || pki.Blank.Valid() {
		t.Error("only an empty file is Blank, and that is no valid key")
	}
}

func TestParsePair(t *testing.T) {
	pair, err := pki.Generate(2048)
	if err != nil {
		t.Fatal(err)
	}
	block, _ := pem.Decode(pair.Private)
	rsaKey, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	pkcs8 := func(key any) []byte {
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			t.Fatal(err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	}
	for _, text := range [][]byte{pair.Private, pkcs8(rsaKey)} {
		if parsed, err := pki.ParsePair(text); err != nil || parsed.Public != pair.Public {
			t.Errorf("got %v, %v", parsed, err)
		}
	}
	for _, text := range [][]byte{nil, []byte(example), pair.Private[:900], pkcs8(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))} {
		if _, err := pki.ParsePair(text); err == nil {
			t.Errorf("%q was taken for an RSA private key", text)
		}
	}
	if pair.Public.SameNumber(pki.Clean(example)) {
		t.Error("two keys have the same number")
	}
}

func TestAPrivateKeyDoesNotPrint(t *testing.T) {
	pair := pki.Pair{Private: pki.PrivateKey("hush")}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x"} {
		if got := fmt.Sprintf(verb, pair); !strings.Contains(got, "(private key)") || strings.Contains(got, "hush") {
			t.Errorf("%s prints %s", verb, got)
		}
	}
}

func TestSafeID(t *testing.T) {
	for id, want := range map[string]bool{
		"web1.example.com": true, "_db-2": true, strings.Repeat("a", 255): true, strings.Repeat("a", 256): false,
		"": false, "..": false, "-L": false, "a/b": false, "a,b": false, "a*": false, "a b": false, "a\n": false,
	} {
		if pki.SafeID(id) != want {
			t.Errorf("SafeID(%q) is %t", id, !want)
		}
	}
}
