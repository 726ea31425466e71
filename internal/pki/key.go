// Package pki makes, compares and fingerprints Salt's RSA keys.
package pki

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"strings"
)

// PublicKey is PEM text as Salt cleans it before comparing, so == is Salt's
// own comparison. The zero value means that there is no key.
type PublicKey string

// Blank stands for a key file that exists but holds nothing. To Salt that is
// not the same as no file: an empty rejected file still shuts the id out.
// Its leading space sets it apart from all cleaned text.
const Blank PublicKey = " (empty file)"

// Clean turns the content of an existing key file into a PublicKey.
func Clean(text string) PublicKey {
	text = strings.TrimSpace(text)
	if text == "" {
		return Blank
	}
	return PublicKey(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

// Split reads the content of several key files, one after another.
func Split(text string) (keys []PublicKey) {
	const begin = "-----BEGIN "
	for _, rest := range strings.Split(text, begin)[1:] {
		keys = append(keys, Clean(begin+rest))
	}
	return keys
}

// File is the content to store on hosts and masters alike.
func (k PublicKey) File() []byte { return []byte(k + "\n") }

// Fingerprint is what salt-key -f prints, or empty for no key.
func (k PublicKey) Fingerprint() string { return k.fingerprint(sha256.New()) }

var hashTypes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

// FingerprintBy is the fingerprint under a hash_type, or empty for one that Salt does not document.
func (k PublicKey) FingerprintBy(hashType string) string {
	if newHash := hashTypes[hashType]; newHash != nil {
		return k.fingerprint(newHash())
	}
	return ""
}

// HasFingerprint checks a master_finger value of any hash_type.
func (k PublicKey) HasFingerprint(want string) bool {
	return want != "" && k.FingerprintLike(want) == want
}

// FingerprintLike uses the hash_type of another fingerprint. It is empty if no hash is that long.
func (k PublicKey) FingerprintLike(other string) string {
	for hashType := range hashTypes {
		if own := k.FingerprintBy(hashType); len(own) == len(other) {
			return own
		}
	}
	return ""
}

// Salt hashes the base64 lines with their line ends, not the key they encode.
func (k PublicKey) fingerprint(h hash.Hash) string {
	if k == "" {
		return ""
	}
	var body []byte
	text := strings.Trim(string(k), "\n")
	if first, last := strings.IndexByte(text, '\n'), strings.LastIndexByte(text, '\n'); first < last {
		body = make([]byte, 0, last-first)
		for line := range strings.Lines(text[first+1 : last+1]) {
			if line != "\n" {
				body = append(body, line...)
			}
		}
	}
	h.Write(body)
	pairs := make([]byte, 0, 3*h.Size())
	for _, b := range h.Sum(nil) {
		pairs = append(hex.AppendEncode(pairs, []byte{b}), ':')
	}
	return string(pairs[:len(pairs)-1])
}
