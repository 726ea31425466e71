package mapfile

import (
	"path"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// masterAccess reads the settings that say where Salt is on a master, or that it is reached through salt-api.
func (r *resolver) masterAccess(s option.Reader, login *model.Login) {
	login.Exec, login.ConfigDir = s.Word("exec"), s.Word("config_dir")
	if strings.ContainsAny(login.Exec, "\r\n\x00") {
		s.Refuse("exec", "must be one line", "")
	}
	if login.ConfigDir != "" && !path.IsAbs(login.ConfigDir) {
		s.Refuse("config_dir", "must be an absolute path on the master", "")
	}
	block := s.Mapping("api")
	if block == nil {
		if s.Lookup("api") != nil && !s.Written("api") {
			s.Refuse("api", "is empty", "indent its settings below it, or write api: {} to take all from the SALTAPI_* variables")
		}
		return
	}
	for _, other := range []string{"exec", "config_dir"} {
		if s.Written(other) {
			s.Refuse(other, "has no effect with api", "remove one of them")
		}
	}
	if s.Flag("fed_by_registry", false) {
		s.Refuse("api", "has no effect with fed_by_registry", "remove one of them")
	}
	s = r.read.In(block)
	s.Only(block, "api", "url", "username", "password", "eauth", "ca", "allow_http")
	login.API = &model.API{
		URL: s.Word("url"), Username: s.Word("username"), Password: model.Secret(s.Secret("password")), Eauth: s.Word("eauth"),
		CA: r.localFile(s, "ca"), AllowHTTP: s.Flag("allow_http", false),
	}
	if cause, hint := login.API.CheckURL(); login.API.URL != "" && cause != "" {
		s.Refuse("url", cause, hint)
	}
}

// urlFromVariable is the key in definedAt of the machine whose url is SALTAPI_URL.
const urlFromVariable = "SALTAPI_URL"

// claimURLVariable keeps one salt-api from answering for two masters, of which the second would never get a key.
func (r *resolver) claimURLVariable(s option.Reader, machine string) {
	if s.In(s.Lookup("api")).Written("url") {
		return
	}
	if first, claimed := r.definedAt[urlFromVariable]; !claimed {
		r.definedAt[urlFromVariable], r.urlClaimant = s.At("api"), machine
	} else if r.urlClaimant != machine {
		s.Refuse("api", "has no url, and SALTAPI_URL already stands for the master at "+report.Where(first), "give each master its url")
	}
}
