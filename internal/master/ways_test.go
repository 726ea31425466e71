package master_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"saltstrap/internal/master"
	"saltstrap/internal/master/fed"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/registry"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func overSSH(t *testing.T, bed *testbed.Bed, login model.Login) rootshell.Dial {
	dialer := &sshconn.Dialer{HostKeyPolicy: "off"}
	t.Cleanup(func() { _ = dialer.Close() })
	login.KeyFile, login.KnownHostsFile = bed.Key, bed.Home+"/known_hosts"
	return func(ctx context.Context) (rootshell.Shell, error) {
		return posixsh.Dial(ctx, dialer, sshconn.Target{Login: login})
	}
}

func opener(open func(context.Context) (master.Master, error)) func(*testing.T) master.Master {
	return func(t *testing.T) master.Master {
		t.Helper()
		m, err := open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
}

func TestEveryWayOnSalt3008(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	machine := bed.Master("m1", testbed.SaltAPI())
	bed.Minion("web", []*testbed.Master{machine})
	dial := overSSH(t, bed, model.Login{Host: machine.Addr, User: "root"})
	shell := func(ctx context.Context) (master.Master, error) { return rootshell.Open(ctx, dial, "") }

	t.Run("root shell", func(t *testing.T) { conform(t, bed, machine, opener(shell)) })
	t.Run("exec", func(t *testing.T) {
		// The master has a root and processes of its own, and this leads into them from here.
		enter := machine.Command("env").Args
		login := model.Login{Exec: strings.Join(enter, " ")}
		conform(t, bed, machine, opener(func(ctx context.Context) (master.Master, error) {
			return rootshell.Open(ctx, func(ctx context.Context) (rootshell.Shell, error) {
				return posixsh.Local(ctx, new(sshconn.Dialer).LogOf(sshconn.Target{}), login)
			}, "")
		}))
	})
	t.Run("salt-api", func(t *testing.T) { throughAPI(t, bed, machine) })
	t.Run("fed", func(t *testing.T) {
		store, err := registry.Open(t.Context(), registrytest.StartEtcd(t, 1).Config(""))
		if err != nil {
			t.Fatal(err)
		}
		ended := make(chan error)
		var inStep atomic.Bool
		watcher := &fed.Watcher{Store: store, Address: "m1", Open: shell, Log: func(line string) {
			inStep.CompareAndSwap(false, strings.Contains(line, "in step with the registry"))
		}}
		go func() { ended <- watcher.Run(t.Context()) }()
		t.Cleanup(func() {
			if err := errors.Join(<-ended, store.Close()); err != nil {
				t.Error(err)
			}
		})
		bed.Eventually("the watcher has started", inStep.Load)
		conform(t, bed, machine, opener(func(ctx context.Context) (master.Master, error) { return fed.Open(ctx, store, "m1") }))
	})
}
