package sdb

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/secret"
	"saltstrap/mapfile/internal/source"
)

// gpgProfile stands for the gpg renderer. The name of a real profile holds no slash.
const gpgProfile = "/gpg"

// settings reads those of one store, and keeps their first mistake.
type settings struct {
	*Resolver
	// waitsFor holds the settings that are secrets themselves, and have not been fetched.
	waitsFor []*saltyaml.Node
	// unavailable is why a setting could not be had, which is no mistake until the store is used.
	unavailable *secret.Failure
	mistake     *report.Note
}

// open does no I/O. The store is fit for Check unless there is a mistake.
func (r *Resolver) open(profile string) (secret.Store, *settings) {
	s := &settings{Resolver: r}
	switch {
	case r.opened[profile] != nil:
		return r.opened[profile], s
	case profile == gpgProfile:
		dir := s.text(r.profiles["gpg_keydir"], "gpg_keydir")
		return &secret.GPG{Dir: source.Home(cmp.Or(dir, filepath.Join(r.configDir, "gpgkeys")))}, s
	case r.profiles[profile].Get("driver").Text == "vault":
		return s.vault(r.profiles[profile]), s
	default:
		return s.command(profile), s
	}
}

func (s *settings) refuse(n *saltyaml.Node, message, hint string) {
	if s.mistake == nil {
		s.mistake = &report.Note{Place: n.Place, Message: message, Hint: hint}
	}
}

// written reports whether n has a value, or an address that has given none so far.
func (s *settings) written(n *saltyaml.Node) bool { return !n.IsNull() || s.origins[n] != "" }

func (s *settings) text(n *saltyaml.Node, name string) string {
	switch {
	case s.Pending(n):
		s.waitsFor = append(s.waitsFor, n)
	case s.failures[n] != nil:
		if s.unavailable == nil {
			s.unavailable = &secret.Failure{Cause: name + ": " + s.failures[n].message, Hint: s.failures[n].hint}
		}
	case n.IsScalar():
		return n.Text
	case !n.IsNull():
		s.refuse(n, name+" must be text, not a list or a mapping", "quote a value that starts with [ or {")
	}
	return ""
}

func (s *settings) command(name string) *secret.Command {
	profile := s.profiles[name]
	command := &secret.Command{Timeout: secret.DefaultTimeout}
	for _, pair := range profile.Pairs {
		switch key, n := pair.Key.Text, pair.Value; key {
		case "driver":
		case "command":
			for _, item := range n.Items {
				command.Args = append(command.Args, source.Home(s.text(item, "each item of command")))
			}
		case "first_line":
			if command.FirstLine = n.Value() == true; n.Kind != saltyaml.Bool {
				s.refuse(n, "first_line must be true or false", "")
			}
		case "timeout":
			const day = 24 * 60 * 60
			seconds, err := strconv.ParseFloat(n.Text, 64)
			if command.Timeout = time.Duration(seconds * float64(time.Second)); err != nil || !(seconds > 0 && seconds <= day) {
				s.refuse(n, "timeout must be a number of seconds, up to a day", "")
			}
		default:
			s.refuse(pair.Key, "the command driver has no setting "+report.Quote(key), "it has command, first_line and timeout")
		}
	}
	if len(command.Args) == 0 {
		s.refuse(profile, "sdb profile "+report.Quote(name)+" needs command, as a list", "no shell splits it; write command: [pass, show]")
	}
	return command
}

// vault reads the profile if that names a server or a login, and else Salt's vault setting.
// Before 3007, url, namespace and verify stood outside server.
func (s *settings) vault(profile *saltyaml.Node) *secret.Vault {
	block := profile
	if !slices.ContainsFunc([]string{"server", "url", "auth"}, func(name string) bool { return profile.Get(name) != nil }) {
		block = s.profiles["vault"]
	}
	for _, n := range []*saltyaml.Node{block, block.Get("server"), block.Get("auth")} {
		if s.written(n) && !n.IsMap() {
			s.refuse(n, "vault, vault.server and vault.auth must be mappings", "an sdb:// address may stand for each value in them")
		}
	}
	server, auth := layer.Shallow(block.Get("server"), block), block.Get("auth")
	login := secret.VaultLogin{
		URL:       strings.TrimSpace(s.text(server.Get("url"), "Vault's url")),
		Namespace: s.text(server.Get("namespace"), "Vault's namespace"),
		TLS:       verification(s.text(server.Get("verify"), "Vault's verify")),
	}
	switch method := s.text(auth.Get("method"), "vault.auth.method"); {
	case method == "approle" || method == "" && auth.Get("role_id") != nil:
		login.AppRole = &secret.AppRole{
			Mount:    s.text(auth.Get("approle_mount"), "vault.auth.approle_mount"),
			RoleID:   s.text(auth.Get("role_id"), "vault.auth.role_id"),
			SecretID: s.text(auth.Get("secret_id"), "vault.auth.secret_id"),
		}
		if !s.written(auth.Get("role_id")) {
			s.refuse(auth, "an AppRole login needs role_id", "")
		}
	case method == "token" || method == "":
		login.Token = s.text(auth.Get("token"), "vault.auth.token")
	default:
		s.refuse(auth.Get("method"), "vault.auth.method must be token or approle",
			"for another method, remove auth and run vault login first")
	}
	return &secret.Vault{VaultLogin: login}
}

// verification reads verify: true, false, the path of a CA bundle, or the certificate itself.
func verification(verify string) *api.TLSConfig {
	switch {
	case verify == "" || verify == "default":
		return nil
	case saltyaml.PlainKind(verify) == saltyaml.Bool:
		return &api.TLSConfig{Insecure: (&saltyaml.Node{Kind: saltyaml.Bool, Text: verify}).Value() == false}
	case strings.Contains(verify, "-----BEGIN CERTIFICATE-----"):
		return &api.TLSConfig{CACertBytes: []byte(verify)}
	default:
		return &api.TLSConfig{CACert: source.Home(verify)}
	}
}
