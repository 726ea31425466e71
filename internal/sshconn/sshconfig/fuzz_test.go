package sshconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	notLetter = regexp.MustCompile(`[^a-z]`)
	// reachesOut matches the keywords with which ssh -G would run a command, read another file or ask DNS.
	reachesOut = regexp.MustCompile(`exec|include|canonical`)
)

// FuzzScan checks against the real ssh that the scanner never spares a host for which the configuration matters.
func FuzzScan(f *testing.F) {
	if _, err := exec.LookPath("ssh"); err != nil && os.Getenv("CI") != "true" {
		f.Skip("the OpenSSH client is not installed")
	}
	for _, seed := range []string{
		"Host db\n  Port 2222\nHost w?b !web9 # the fleet\n  HostName=192.0.2.1\n",
		"Host \"db\" 'other'\r\n\tUser ops\r\n  IdentityFile ~/.ssh/%h\r\n",
		"Host db\nProxyJump me@[2001:db8::1]:22,hop\nMatch host web\nCompression yes\n",
		"Host=db\n\"User\" = x\nHost web\nForwardAgent yes\nHost !web *\nKnownHostsCommand /bin/true %H",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "config")
	const host = "web"
	settingsFor := func(t testing.TB, text string) (Settings, bool) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var settings Settings
		dump, err := exec.Command("ssh", "-G", "-T", "-F", path, host).Output()
		return settings, err == nil && settings.apply(string(dump), host, "/home") == nil
	}
	plain, ok := settingsFor(f, "")
	if !ok {
		f.Fatal("ssh -G fails without a configuration")
	}
	f.Fuzz(func(t *testing.T, text string) {
		if reachesOut.MatchString(notLetter.ReplaceAllString(strings.ToLower(text), "")) {
			return
		}
		settings, ok := settingsFor(t, text)
		var s scanner
		s.scan(path, filepath.Dir(path), []string{"*"}, 0)
		spared := !slices.ContainsFunc(s.blocks, func(block []string) bool { return Matches(block, host) })
		if ok && spared && !reflect.DeepEqual(settings, plain) {
			t.Errorf("the scanner spares the host, but ssh gives it %+v", settings)
		}
	})
}

// FuzzApply checks that no output of ssh -G makes its reader panic, or gives a jump host without an address.
func FuzzApply(f *testing.F) {
	f.Add("hostname 192.0.2.1\nuser ops\nport 22\nproxyjump ssh://a@[::1]:2,%h\nidentityfile ~/%r/${HOME}\nidentityagent none\n")
	f.Add("knownhostscommand \"a b\" %H %% ${X}\nproxycommand nc %h %p\nuserknownhostsfile a b\nrevokedhostkeys none\nconnecttimeout none")
	f.Fuzz(func(t *testing.T, dump string) {
		var settings Settings
		if settings.apply(dump, "web", "/home") == nil && slices.ContainsFunc(settings.Jumps, func(j Jump) bool { return j.Host == "" }) {
			t.Errorf("got %+v", settings.Jumps)
		}
	})
}
