package sshconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"saltstrap/internal/fault"
)

// resolver has a home with a space in its name, and these files in its .ssh.
func resolver(t *testing.T, files map[string]string) *Resolver {
	t.Helper()
	home := filepath.Join(t.TempDir(), "my home")
	for name, text := range files {
		path := filepath.Join(home, ".ssh", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	return &Resolver{}
}

func resolve(t *testing.T, r *Resolver, query Query) Settings {
	t.Helper()
	settings, err := r.Resolve(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func TestWhoDecidesAddressAndUser(t *testing.T) {
	r := resolver(t, map[string]string{
		"config":       "Include conf.d/*\r\nHost mine\r\n  User " + Operator() + "\r\nMatch host 192.0.2.1 user ops\r\n  Port 2200\r\n",
		"conf.d/webs":  "Host web? !web9 # the fleet\n  HostName=192.0.2.1\n  User ops\n",
		"conf.d/other": "Host db\n  Port 2222\n",
	})
	for _, c := range []struct {
		query Query
		want  string
	}{
		{Query{Host: "web1", DefaultUser: "admin"}, "ops@192.0.2.1:2200"},
		{Query{Host: "web1", User: "me", Port: 22}, "me@192.0.2.1:22"},
		{Query{Host: "web9", DefaultUser: "admin"}, "admin@web9:22"},
		{Query{Host: "db"}, Operator() + "@db:2222"},
		{Query{Host: "mine", DefaultUser: "admin"}, Operator() + "@mine:22"},
		{Query{Host: "db", Options: []string{"Port=23", "User=x"}}, "x@db:23"},
		{Query{Host: "[2001:db8::1]", User: `CORP\ops`}, `CORP\ops@2001:db8::1:22`},
	} {
		s := resolve(t, r, c.query)
		if got := fmt.Sprintf("%s@%s:%d", s.User, s.HostName, s.Port); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.query, got, c.want)
		}
	}
}

func TestPathsAndProxiesAreExpanded(t *testing.T) {
	r := resolver(t, map[string]string{"config": `
Host web
	HostName 192.0.2.1
	User ops
	IdentityFile ~/.ssh/%r@%h
	CertificateFile "%d/a cert"
	IdentitiesOnly yes
	IdentityAgent none
	GlobalKnownHostsFile /a /b
	HostKeyAlias shared
	StrictHostKeyChecking yes
	ConnectTimeout 7
	ProxyJump ssh://first,me@corp@second:2222,you@[2001:db8::1]:23
Host piped
	ProxyCommand connect %h %p 100%%
	UserKnownHostsFile /known/%n
`})
	home := os.Getenv("HOME")
	want := Settings{
		HostName: "192.0.2.1", User: "ops", Port: 22, ConnectTimeout: 7 * time.Second,
		IdentityFiles: []string{home + "/.ssh/ops@192.0.2.1"}, CertificateFiles: []string{home + "/a cert"}, IdentitiesOnly: true,
		UserKnownHosts: []string{home + "/.ssh/known_hosts", home + "/.ssh/known_hosts2"}, GlobalKnownHosts: []string{"/a", "/b"},
		HostKeyAlias: "shared", HostKeyPolicy: "strict",
		Jumps: []Jump{{Host: "first"}, {Host: "second", User: "me@corp", Port: 2222}, {Host: "2001:db8::1", User: "you", Port: 23}},
	}
	if got := resolve(t, r, Query{Host: "web"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	piped := resolve(t, r, Query{Host: "piped"})
	if piped.ProxyCommand != "connect piped 22 100%" || fmt.Sprint(piped.UserKnownHosts) != "[/known/piped]" {
		t.Errorf("got %+v", piped)
	}
}

func TestSSHRunsOnlyWhereALineCouldMatter(t *testing.T) {
	system := scanner{}
	system.scan(systemConfig, filepath.Dir(systemConfig), []string{"*"}, 0)
	if len(system.blocks) > 0 {
		t.Skipf("%s has settings of its own", systemConfig)
	}
	t.Setenv("PATH", "")
	for config, matters := range map[string]bool{
		"":                                       false,
		"ServerAliveInterval 5\n# User nobody\n": false,
		"Host github.com\nUser git\n":            false,
		"Host * !web\nUser git\n":                false,
		"Host other\nInclude more\n":             false,
		"user=ops":                               true,
		"Host a \"w*\"\n\tPort 1\n":              true,
		"Match exec true\nPort 1\n":              true,
		"Include mor?\n":                         true,
		"Include ~/.ssh/more\n":                  true,
		"Include config\n":                       true,
	} {
		r := resolver(t, map[string]string{"config": config, "more": "Port 1\n"})
		if _, err := r.Resolve(t.Context(), Query{Host: "web"}); fault.Is(err, fault.SSHConfig) != matters {
			t.Errorf("%q without ssh: %v", config, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	r := resolver(t, map[string]string{"config": "User ops\nNonsense yes\n"})
	for mention, query := range map[string]Query{
		"config: line 2": {Host: "web"},
		"-oProxyCommand": {Host: "-oProxyCommand=x"},
		"a;b":            {Host: "a;b"},
		"$(id)":          {Host: "web", User: "$(id)"},
	} {
		if _, err := r.Resolve(t.Context(), query); !fault.Is(err, fault.SSHConfig) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%+v: got %v, want a mention of %s", query, err, mention)
		}
	}
}
