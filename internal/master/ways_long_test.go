//go:build long

package master_test

import (
	"context"
	"testing"

	"saltstrap/internal/master"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
)

func TestEveryWayOnSalt3006(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t, testbed.SaltVersion(testbed.Salt3006))
	machine := bed.Master("m1", testbed.SaltAPI())
	bed.Minion("web", []*testbed.Master{machine})
	dial := overSSH(t, bed, model.Login{Host: machine.Addr, User: "root"})

	t.Run("root shell", func(t *testing.T) {
		conform(t, bed, machine, opener(func(ctx context.Context) (master.Master, error) { return rootshell.Open(ctx, dial, "") }))
	})
	t.Run("salt-api", func(t *testing.T) { throughAPI(t, bed, machine) })
}
