package enrol_test

import (
	"runtime"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/internal/testbed/repos"
)

func TestAMirrorOverHTTPS(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web, offline := s.Masters("m1"), s.Host("web"), s.Host("offline")
	authority := registrytest.NewAuthority(t, testbed.BridgeAddr)
	mirror := repos.ServeCertified(t, repos.Apt(t, repos.Load(t, s.Packages())), authority.Bundle)
	saltFiles := func(h *testbed.Host) string {
		return strings.Join(strings.Fields(h.Run(`find /etc/apt -name '*saltstrap*' -printf '%P\n' | sort`)), " ")
	}
	fromMirror := site.On(masters...) + ", script_args: -R " + strings.TrimPrefix(mirror.URL, "https://")

	s.Map(fromMirror, web)
	web.Upload(authority.CA, "/usr/local/share/ca-certificates/mirror.crt")
	web.Run("update-ca-certificates")
	s.Run(0, "apply "+site.OwnSource).Has("web", site.Enrolled).Says(mirror.URL)
	s.Serves(masters, web)
	const ours = "keyrings/saltstrap.asc preferences.d/00-saltstrap saltstrap.mirrors sources.list.d/saltstrap.list"
	if got := saltFiles(web); got != ours {
		t.Errorf("/etc/apt has %q, want %q", got, ours)
	}
	// The host's own updates must be able to use what was left.
	policy := web.Run("apt-get -qq update --error-on=any && apt-cache policy salt-minion")
	if !strings.Contains(policy, " 1002\n") || !strings.Contains(policy, "saltstrap.mirrors") {
		t.Errorf("apt lacks the pin or the repository:\n%s", policy)
	}

	// Source and pin as earlier releases wrote them.
	web.Run(`cd /etc/apt; sed -i "s|mirror+file:[^ ]*|$(cat saltstrap.mirrors)|" sources.list.d/saltstrap.list
		rm saltstrap.mirrors; mv preferences.d/00-saltstrap preferences.d/saltstrap`)
	minion := web.MinionPIDs()[0]
	s.Run(0, "apply "+site.OwnSource).Has("web", "changed tidy ping")
	if got := saltFiles(web); got != ours || web.MinionPIDs()[0] != minion {
		t.Errorf("bringing the source up to date restarted the minion, or left %q", got)
	}

	untouched, requests := s.Untouched(web), len(mirror.Requests())
	s.Run(0, "apply "+site.OwnSource).Has("web", "unchanged")
	untouched()
	s.Run(0, "destroy --all --purge "+site.OwnSource)
	if left := saltFiles(web); left != "" || web.Exists("/usr/bin/salt-minion") {
		t.Errorf("a purge left the minion or %q", left)
	}
	if asked := mirror.Requests()[requests:]; len(asked) > 0 {
		t.Errorf("a second apply or a purge asked the mirror for %v", asked)
	}

	bundle := func(env ...string) (string, error) {
		cmd := s.Saltstrap("bundle", "--mirror", mirror.URL, "--format", "deb", "--arch", runtime.GOARCH, "pkgs")
		cmd.Env = append(cmd.Env, env...)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if output, err := bundle(); err == nil || !strings.Contains(output, "certificate") {
		t.Errorf("bundle without the authority: %v\n%s", err, output)
	}
	if output, err := bundle("SSL_CERT_FILE=" + authority.CA); err != nil {
		t.Fatalf("bundle: %v\n%s", err, output)
	}

	requests = len(mirror.Requests())
	s.Map(site.On(masters...), offline)
	s.Run(0, "apply --packages pkgs").Has("offline", site.Enrolled)
	s.Serves(masters, offline)
	if left, asked := saltFiles(offline), mirror.Requests()[requests:]; left != "" || len(asked) > 0 {
		t.Errorf("an install from the bundle left %q and asked the mirror for %v", left, asked)
	}

	wary := s.Host("wary")
	s.Map(fromMirror, wary)
	s.Run(1, "apply "+site.OwnSource).Has("wary", "failed source-untrusted")
	if left := saltFiles(wary); left != "" {
		t.Errorf("a mirror that the host does not trust left %s", left)
	}
}
