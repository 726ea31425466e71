package mapfile

import (
	"cmp"
	"errors"
	"os"
	osuser "os/user"
	"regexp"
	"strings"
	"sync"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/source"
)

const maxPort = 65535

var (
	userName  = regexp.MustCompile(`^[^-\s\pC:#;][^\pC:#;]*$`)
	hostKey   = regexp.MustCompile(`^(SHA256:[A-Za-z0-9+/]{43})=?$|^((?:ssh|ecdsa|sk)-\S+)\s+(AAAA[A-Za-z0-9+/]+=*)(?:\s.*)?$`)
	sshOption = regexp.MustCompile(`^([A-Za-z0-9]+)(?:\s*=\s*|\s+)(\S.*)$`)
	// plainHop matches the gateway commands that only relay the connection.
	plainHop = regexp.MustCompile(`^(-W\s*\[?%h\]?:%p|\S*(nc|ncat|netcat)(\s+-\S+(\s+[0-9]+)?)*\s+%h\s+%p)$`)
)

// login reads how to reach a host or a master. name, if not nil, stands in for ssh_host.
func (r *resolver) login(s option.Reader, name *saltyaml.Node) model.Login {
	l := model.Login{
		Host:           sshHost(s, name),
		Port:           s.Int("ssh_port", 1, maxPort),
		User:           user(s, "ssh_username"),
		Password:       model.Secret(s.Secret(s.First("password", "ssh_password"))),
		SudoPassword:   model.Secret(s.Secret("sudo_password")),
		KeyFile:        r.keyFile(s, s.First("key_filename", "ssh_keyfile")),
		Passphrase:     model.Secret(s.Secret("key_passphrase")),
		NoSudo:         !s.Flag("sudo", true),
		HostKey:        pinnedKey(s, "ssh_host_key"),
		KnownHostsFile: source.Home(s.Word("known_hosts_file")),
		ConfigFile:     r.sshConfigFile(s),
		Timeout:        s.Seconds(s.First("hard_timeout", "ssh_timeout"), 0),
	}
	if l.KnownHostsFile == os.DevNull {
		l.KnownHostsFile = ""
		s.Warn(s.At("known_hosts_file"), "known_hosts_file: /dev/null does not turn host key checks off",
			"new keys are recorded and changed ones refused; see --host-key-policy")
	}
	if n := s.Node("ssh_options"); n != nil {
		l.Options = once(r, "ssh_options", n, func() []string { return sshOptions(s) })
	}
	if nested := s.Mapping("gateway"); nested != nil {
		l.Gateway = once(r, "gateway", nested, func() *model.Login { return r.nestedGateway(s, nested) })
	} else if s.Node("ssh_gateway") != nil {
		l.Gateway = r.gateway(s)
	}
	return l
}

// operator is the user that ssh logs in as by default.
var operator = sync.OnceValue(func() string {
	if current, err := osuser.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
})

// sshConfigFile takes "none" as ssh -F does.
func (r *resolver) sshConfigFile(s option.Reader) string {
	if s.Word("ssh_config_file") == "none" {
		return os.DevNull
	}
	return r.localFile(s, "ssh_config_file")
}

func sshHost(s option.Reader, name *saltyaml.Node) string {
	n := cmp.Or(s.Node("ssh_host"), name)
	if n == nil || !n.IsScalar() {
		return s.Scalar("ssh_host", n)
	}
	host, port, err := address.Split(strings.TrimSpace(n.Text))
	if err == nil && port == 0 || s.SDB.Pending(s.Lookup("ssh_host")) {
		return host
	}
	what, hint := cmp.Or(n.Field, "ssh_host"), ""
	if n == name && s.Node("ssh_host") == nil {
		what, hint = "the host's name, which stands in for "+what+",", "add "+what
	}
	if err != nil {
		s.Error(n.Place, what+" "+err.Error(), hint)
	} else {
		s.Error(n.Place, what+" holds a port", cmp.Or(hint, "move the port to "+strings.TrimSuffix(strings.ToLower(what), "host")+"port"))
	}
	return host
}

func user(s option.Reader, name string) string {
	text := s.Word(name)
	if text != "" && !userName.MatchString(text) {
		s.Refuse(name, "is not a user name", "")
	} else if strings.ContainsFunc(text, func(r rune) bool { return '！' <= r && r <= '～' }) {
		s.Warn(s.At(name), s.Called(name)+" holds full-width letters or digits, so it names another user than it seems to",
			"type it again in ASCII")
	}
	return text
}

func pinnedKey(s option.Reader, name string) string {
	text := s.Word(name)
	if text == "" {
		return ""
	}
	parts := hostKey.FindStringSubmatch(text)
	if parts == nil {
		s.Refuse(name, "is neither a public key nor a fingerprint",
			"give the content of /etc/ssh/ssh_host_ed25519_key.pub, or SHA256:... from ssh-keygen -l")
		return ""
	}
	return cmp.Or(parts[1], parts[2]+" "+parts[3])
}

func sshOptions(s option.Reader) []string {
	var options []string
	for _, text := range s.Texts("ssh_options") {
		if parts := sshOption.FindStringSubmatch(strings.TrimSpace(text)); parts != nil {
			options = append(options, parts[1]+"="+parts[2])
		} else {
			s.Refuse("ssh_options", "has an item that is not Key=Value", "")
		}
	}
	return options
}

func (r *resolver) keyFile(s option.Reader, name string) string {
	path := r.localFile(s, name)
	if strings.HasSuffix(path, ".pub") {
		s.Warn(s.At(name), s.Called(name)+" names a public key", "give the private key, without .pub")
	}
	return path
}

// localFile gives the path of a file that must be readable on this machine.
func (r *resolver) localFile(s option.Reader, name string) string {
	path := source.Home(s.Word(name))
	if path == "" {
		return ""
	}
	if strings.Contains(path, "\n") || strings.Contains(path, "-----BEGIN") {
		s.Refuse(name, "must be the path of a file, not its content", "")
		return ""
	}
	if cause := once(r, "file", path, func() string { return unreadable(path) }); cause != "" {
		s.Missing(s.At(name), "cannot read "+s.Called(name)+" "+path+": "+cause, "a relative path starts from the current directory")
	}
	return path
}

// unreadable says why path cannot be read, or gives "". It leaves a pipe unopened for its real reader.
func unreadable(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = errors.New("it is a directory")
	case info.Mode().IsRegular():
		var file *os.File
		if file, err = os.Open(path); err == nil {
			err = file.Close()
		}
	}
	if err != nil {
		return source.Cause(err)
	}
	return ""
}

func (r *resolver) nestedGateway(s option.Reader, nested *saltyaml.Node) *model.Login {
	s.Only(nested, "gateway", option.Gateway...)
	if len(nested.Pairs) > 0 && !s.In(nested).Written("ssh_gateway") {
		s.Refuse("gateway", "has no ssh_gateway", "add the jump host's address")
	}
	return r.gateway(s.In(nested))
}

func (r *resolver) gateway(s option.Reader) *model.Login {
	text := s.Word("ssh_gateway")
	if text == "" {
		return nil
	}
	host, port, err := address.Split(text)
	if err != nil {
		s.Refuse("ssh_gateway", err.Error(), "")
	}
	if command := s.Word("ssh_gateway_command"); command != "" && !plainHop.MatchString(command) {
		s.Warn(s.At("ssh_gateway_command"), "ssh_gateway_command has no effect: the jump host forwards the connection, as with ssh -J", "")
	}
	return &model.Login{
		Host:     host,
		Port:     cmp.Or(port, s.Int("ssh_gateway_port", 1, maxPort)),
		User:     user(s, s.First("ssh_gateway_user", "ssh_gateway_username")),
		Password: model.Secret(s.Secret("ssh_gateway_password")),
		KeyFile:  r.keyFile(s, s.First("ssh_gateway_key", "ssh_gateway_private_key")),
		HostKey:  pinnedKey(s, "ssh_gateway_host_key"),
	}
}
