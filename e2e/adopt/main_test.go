// Package adopt_test takes over minions that others made, on real Salt.
package adopt_test

import (
	"strings"
	"testing"

	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	privateKey = testbed.MinionKeyPath + ".pem"
	rekeyed    = "changed stage-key check-id stop revoke new-key register start ping"
)

// handMade starts minions without saltstrap, all at once. prepare runs before the first start.
func handMade(masters []*testbed.Master, prepare map[*testbed.Host]string) {
	for h, script := range prepare {
		h.InstallMinion(masters...)
		for _, m := range masters {
			m.PutKey(testbed.Accepted, h.Name, h.MinionKey())
		}
		h.Run(script)
		h.StartMinion()
	}
	for h := range prepare {
		for _, m := range masters {
			m.AwaitPing(h.Name)
		}
	}
}

func wantOwner(t *testing.T, h *testbed.Host, file, want string) {
	t.Helper()
	if got := strings.TrimSpace(h.Run(`stat -c '%U:%G %a' "$1"`, file)); got != want {
		t.Errorf("%s on %s is %s, want %s", file, h.Name, got, want)
	}
}
