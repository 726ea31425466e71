package mapfile

import (
	"cmp"
	"fmt"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

const (
	defaultKeySize = 4096
	minKeySize     = 2048
	maxKeySize     = 16384
)

func (r *resolver) keys(h *Host, s option.Reader) {
	if h.KeySize = cmp.Or(s.Int("keysize", 1, maxKeySize), defaultKeySize); h.KeySize < minKeySize {
		h.KeySize = minKeySize
		s.Warn(s.At("keysize"), fmt.Sprintf("keysize is raised to %d", minKeySize), "")
	}
	if path := r.localFile(s, "master_sign_pub_file"); path != "" {
		h.MasterSignKey = once(r, "signing key", path, func() string { return signingKey(s, path) })
	}
	if s.Text("priv_key") != "" {
		h.PrivateKey = r.privateKey(h.ID, s)
	} else if s.Text("pub_key") != "" && !s.Written("priv_key") {
		s.Refuse("pub_key", "is set without priv_key", "add the private key, or remove both to have a pair made")
	}
}

func signingKey(s option.Reader, path string) string {
	text, err := source.Read(path)
	if err != nil {
		s.Missing(s.At("master_sign_pub_file"), "cannot read master_sign_pub_file "+path+": "+source.Cause(err),
			"a relative path starts from the current directory")
		return ""
	}
	if !pki.Clean(text).Valid() {
		s.Refuse("master_sign_pub_file", "does not hold an RSA public key", "name the master's master_sign.pub")
		return ""
	}
	return text
}

func (r *resolver) privateKey(id string, s option.Reader) model.Secret {
	text := s.Text("priv_key")
	pair := once(r, "priv_key", text, func() pki.Pair {
		pair, err := pki.ParsePair([]byte(text))
		if err != nil {
			s.Refuse("priv_key", "is not an unencrypted RSA private key", "give the PEM text itself, as a block that starts with |")
		}
		return pair
	})
	key := model.Secret(pair.Private)
	if key == "" {
		return ""
	}
	if public := s.Text("pub_key"); public != "" && !pki.Clean(public).SameNumber(pair.Public) {
		s.Refuse("pub_key", "is not the public half of priv_key", "remove it: it is derived from priv_key")
	}
	if other, taken := r.keyHolders[key]; taken {
		s.Refuse("priv_key", "is also the key of "+report.Quote(other)+", so each could pose as the other",
			"give each host its own, or remove it to have them made")
	} else {
		r.keyHolders[key] = id
	}
	return key
}
