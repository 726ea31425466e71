package sshconfig

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/fault"
)

// Settings is how to reach one host. Paths and commands are expanded.
type Settings struct {
	HostName, User string
	Port           int
	ConnectTimeout time.Duration

	IdentityFiles, CertificateFiles []string
	IdentitiesOnly                  bool
	// Agent is a socket, or empty.
	Agent string

	UserKnownHosts, GlobalKnownHosts []string
	HostKeyAlias                     string
	// KnownHostsCommand still holds %% and the tokens for the name and the key.
	KnownHostsCommand []string
	RevokedHostKeys   string
	// HostKeyPolicy is strict, off or empty.
	HostKeyPolicy string

	// Jumps starts with the nearest.
	Jumps        []Jump
	ProxyCommand string
}

// Jump is one host of a ProxyJump. Port and User may be zero.
type Jump struct {
	Host, User string
	Port       int
}

// variable is the only form that ssh expands in a command.
var variable = regexp.MustCompile(`\$\{\w+\}`)

// apply takes over what "ssh -G" printed.
func (s *Settings) apply(dump, alias, home string) (err error) {
	all := map[string][]string{}
	for line := range strings.Lines(dump) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		all[keyword] = append(all[keyword], value)
	}
	value := func(keyword string) string { return cmp.Or(all[keyword]...) }

	s.HostName, s.User, s.HostKeyAlias = value("hostname"), value("user"), value("hostkeyalias")
	s.Port, _ = strconv.Atoi(value("port"))
	seconds, _ := strconv.Atoi(value("connecttimeout")) // or "none"
	s.ConnectTimeout = time.Duration(seconds) * time.Second
	s.IdentitiesOnly = value("identitiesonly") == "yes"
	s.HostKeyPolicy = map[string]string{"true": "strict", "false": "off"}[value("stricthostkeychecking")]

	tokens := s.tokens(alias, home)
	paths := func(values ...string) (expanded []string) {
		for _, path := range values {
			if path != "none" {
				expanded = append(expanded, expandHome(os.ExpandEnv(tokens.Replace(path)), home))
			}
		}
		return expanded
	}
	s.IdentityFiles, s.CertificateFiles = paths(all["identityfile"]...), paths(all["certificatefile"]...)
	s.GlobalKnownHosts = paths(strings.Fields(value("globalknownhostsfile"))...)
	if files := value("userknownhostsfile"); files != unset {
		s.UserKnownHosts = paths(strings.Fields(files)...)
	}
	if file := value("revokedhostkeys"); file != "" {
		s.RevokedHostKeys = cmp.Or(paths(file)...)
	}
	if command := value("knownhostscommand"); command != "none" {
		for _, word := range words(command) {
			word = variable.ReplaceAllStringFunc(strings.ReplaceAll(word, "%%", "%%%%"), os.ExpandEnv)
			s.KnownHostsCommand = append(s.KnownHostsCommand, tokens.Replace(word))
		}
	}
	if agent := value("identityagent"); agent != "" && agent != "SSH_AUTH_SOCK" {
		s.Agent = cmp.Or(paths(agent)...)
	}
	if command := value("proxycommand"); command != "none" {
		s.ProxyCommand = tokens.Replace(command)
	}
	s.Jumps, err = parseJumps(tokens.Replace(value("proxyjump")))
	return err
}

func (s *Settings) tokens(alias, home string) *strings.Replacer {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	return strings.NewReplacer(
		"%%", "%", "%h", s.HostName, "%p", strconv.Itoa(s.Port), "%r", s.User, "%n", alias,
		"%k", cmp.Or(s.HostKeyAlias, alias), "%d", home, "%u", Operator(), "%i", strconv.Itoa(os.Getuid()),
		"%l", local, "%L", short,
	)
}

func parseJumps(list string) ([]Jump, error) {
	if list == "" || list == "none" {
		return nil, nil
	}
	var jumps []Jump
	for hop := range strings.SplitSeq(list, ",") {
		var jump Jump
		hop = strings.TrimPrefix(hop, "ssh://")
		if at := strings.LastIndex(hop, "@"); at >= 0 {
			jump.User, hop = hop[:at], hop[at+1:]
		}
		// URL's methods know host:port with and without brackets.
		address := url.URL{Host: hop}
		jump.Host = address.Hostname()
		jump.Port, _ = strconv.Atoi(address.Port())
		if jump.Host == "" {
			return nil, fault.New(fault.SSHConfig, "ProxyJump %q has an empty host", list).
				WithHint("write it as [user@]host[:port], separated by commas")
		}
		jumps = append(jumps, jump)
	}
	return jumps, nil
}
