package installtest

import (
	"saltstrap/internal/op"
	"testing"
)

// recordingAPK notes what is added, since Debian has no apk. It offers, and installs, 3007.8.
const recordingAPK = `#!/bin/sh
case " $* " in
*" search "*) echo salt-minion-3007.8-r1 ;;
*" add "*)
	echo "$*" | sed 's/.*add //' >>/root/added
	printf 'P:%s\nV:3007.8-r1\n\n' salt salt-minion >/lib/apk/db/installed ;;
esac
`

func TestAlpineHoldsBothPackagesToOneVersion(t *testing.T) {
	m := newMachine(t, posingAs("alpine", "3.20.1"))
	m.WriteFile("/usr/sbin/apk", recordingAPK, 0o755)
	m.WriteFile("/etc/init.d/salt-minion", "", 0o755)
	for _, pin := range []string{"3007", "3007.8"} {
		m.WriteFile("/lib/apk/db/installed", "", 0o644)
		if err := m.host.Do(t.Context(), op.Install{Change: m.plan(Want{Install: options{Version: pin}})}); err != nil {
			t.Fatal(err)
		}
		want := "salt-minion=3007.8-r1 salt=3007.8-r1\nsalt~" + pin + " salt-minion~" + pin
		if got := m.Run("cat /root/added && rm /root/added"); got != want {
			t.Errorf("apk added\n%s\nwant\n%s", got, want)
		}
	}
}
