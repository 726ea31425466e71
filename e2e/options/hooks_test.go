package options_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestOwnScript(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web", testbed.SaltInSources())
	s.Write("cloud.deploy.d/install.sh", `#!/bin/bash
# In place of bootstrap-salt.sh
set -e
printf '%s\n' "{{ vm['name'] }}" "${BASH_VERSION:+bash}" "$TOKEN" "$@" >>/root/ran
echo "using $TOKEN"
test -e /run/ready
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends salt-minion
`)
	const token = `t0ken $with 'quotes'`
	s.Map(fmt.Sprintf(`%s, script: install, script_env: {TOKEN: %q}, script_args: "--role 'web server'"`, site.On(masters...), token), web)

	failed := s.Run(1, "apply -v "+site.OwnSource).Has("web", "failed hook-failed")
	web.Run("touch /run/ready")
	done := s.Run(0, "apply -v "+site.OwnSource).Has("web", "changed block script new-key register configure start ping")
	s.Run(0, "apply "+site.OwnSource).Has("web", "unchanged")
	s.Serves(masters, web)
	if got, want := web.ReadFile("/root/ran"), strings.Repeat("web\nbash\n"+token+"\n--role\nweb server\n", 2); got != want {
		t.Errorf("the script saw %q, want %q", got, want)
	}
	if strings.Contains(failed.Output+done.Output, "t0ken") {
		t.Error("the output shows a value of script_env")
	}
	if left := web.Run(`ls /var/lib/saltstrap/deploy /usr/sbin/policy-rc.d 2>/dev/null || true`); left != "" {
		t.Errorf("the script left %s", left)
	}
}

func TestSaltsBootstrapScriptIsToldNotToStartTheMinion(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Write("cloud.deploy.d/ours.sh", "__ScriptName=\"bootstrap-salt.sh\"\necho \"$*\" >/root/ran\n")
	s.Map(site.On(masters...)+", script: ours, script_args: -P stable", web)
	s.Run(1, "apply "+site.OwnSource).Has("web", "failed hook-failed").Says("installed no minion")
	if got := web.ReadFile("/root/ran"); got != "-X -P stable\n" {
		t.Errorf("the script got %q", got)
	}
}
