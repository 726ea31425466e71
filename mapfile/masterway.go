package mapfile

import (
	"path"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/mapfile/internal/option"
)

// masterWay reads the settings that say where Salt is on a master, or that it is reached through salt-api.
func (r *resolver) masterWay(s option.Reader, login *Login) {
	login.Exec, login.ConfigDir = s.Word("exec"), s.Word("config_dir")
	if strings.ContainsAny(login.Exec, "\r\n\x00") {
		s.Refuse("exec", "must be one line", "")
	}
	if login.ConfigDir != "" && !path.IsAbs(login.ConfigDir) {
		s.Refuse("config_dir", "must be an absolute path on the master", "")
	}
	block := s.Mapping("api")
	if block == nil {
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
	login.API = &API{
		URL: s.Word("url"), Username: s.Word("username"), Password: Secret(s.Secret("password")), Eauth: s.Word("eauth"),
		CA: r.localFile(s, "ca"), AllowHTTP: s.Flag("allow_http", false),
	}
	if cause, hint := login.API.CheckURL(); login.API.URL != "" && cause != "" {
		s.Refuse("url", cause, hint)
	}
}

// API is a master's api setting.
type API = model.API
