//go:build long

package options_test

import (
	"os"
	"path/filepath"
	"testing"

	"saltstrap/e2e/site"
)

func TestHooksRunOnceAndAFailedOneAgain(t *testing.T) {
	s := site.New(t)
	masters, web := s.Masters("m1"), s.Host("web")
	m := masters[0]
	s.Write("motd", "it's $here\r\n\x00")
	s.Write("tools/bin/greet", "#!/bin/sh\necho \"preflight as $(id -un)\"\n")
	if err := os.Chmod(filepath.Join(s.Home, "tools/bin/greet"), 0o750); err != nil {
		t.Fatal(err)
	}
	m.WriteFile("/srv/salt/first.sls", "first:\n  cmd.run:\n    - name: test -e /run/two && echo state >>/root/ran\n", 0o644)
	m.WriteFile("/srv/salt/_modules/custom.py", "def hello():\n    return True\n", 0o644)
	web.WriteFile(
		"/usr/local/bin/salt-call",
		"#!/bin/sh\necho \"$*\" | sed 's/--[^ ]* //g' >>/root/calls\nexec /usr/bin/salt-call \"$@\"\n",
		0o755,
	)
	s.Write("cloud", `
file_map: {motd: /etc/new dir/, tools: /opt/tools}
preflight_cmds:
  - /opt/tools/bin/greet >>/root/ran
  - test ! -e /usr/bin/salt-minion
inline_script:
  - pgrep -f '[s]alt-minion' >/dev/null && echo inline >>/root/ran
  - test -e /run/one || { echo 'not yet' >&2; exit 3; }
sync_after_install: modules
start_action: state.apply first
`)
	s.Map(site.On(m)+", ssh_username: vagrant, password: vagrant", web)

	s.Run(1, "apply").Has("web", "failed hook-failed").Says("inline_script line 2 exited with status 3: not yet")
	pid := web.MinionPIDs()[0]
	web.Run("touch /run/one")
	s.Run(1, "apply").Has("web", "failed hook-failed").Says("start_action exited")
	web.Run("touch /run/two")
	s.Run(0, "apply").Has("web", "changed ping start-action")
	s.Run(0, "apply").Has("web", "unchanged")
	if web.MinionPIDs()[0] != pid {
		t.Error("a failed hook cost the minion a restart")
	}
	s.Run(0, "rekey web")

	if got := web.ReadFile("/root/ran"); got != "preflight as root\ninline\nstate\n" {
		t.Errorf("the hooks ran as %q", got)
	}
	if got := web.ReadFile("/etc/new dir/motd") + web.Run("stat -c %U:%a /opt/tools/bin/greet"); got != "it's $here\r\n\x00root:750" {
		t.Errorf("file_map gave %q", got)
	}
	if got := web.ReadFile("/root/calls"); got != "saltutil.sync_modules\nstate.apply first\nstate.apply first\n" {
		t.Errorf("salt-call ran as %q", got)
	}
	if !web.Exists("/var/cache/salt/minion/extmods/modules/custom.py") {
		t.Error("the custom module was not synced")
	}
}
