package rootshell_test

import (
	"context"
	"slices"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master/rootshell"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

// dropping loses the connection after each command that publishes test.version.
type dropping struct{ rootshell.Shell }

func (d dropping) Run(ctx context.Context, cmd posixsh.Command) (posixsh.Result, error) {
	result, err := d.Shell.Run(ctx, cmd)
	if slices.Contains(cmd.Args, "test.version") {
		return posixsh.Result{}, fault.New(fault.ConnectionLost, "the connection was lost")
	}
	return result, err
}

func TestACallIsPublishedOnceThoughTheConnectionDrops(t *testing.T) {
	bed, machine, _ := start(t)
	bed.Minion("web", []*testbed.Master{machine})
	dialer := &sshconn.Dialer{HostKeyPolicy: "off"}
	defer dialer.Close()
	m, err := rootshell.Open(t.Context(), func(ctx context.Context) (rootshell.Shell, error) {
		shell, err := posixsh.Dial(ctx, dialer, sshconn.Target{Login: model.Login{Host: machine.Addr, User: "root", KeyFile: bed.Key,
			KnownHostsFile: bed.Home + "/known_hosts"}})
		return dropping{shell}, err
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()

	_, lost := m.Call(t.Context(), []string{"web"}, "test.version")
	_, next := m.Call(t.Context(), []string{"web"}, "test.ping")
	wantCodes(t, []error{lost, next}, fault.ConnectionLost, "done")
	if jobs := slices.DeleteFunc(machine.Jobs("web"), func(job string) bool { return job != "test.version" }); len(jobs) != 1 {
		t.Errorf("the job was published %d times", len(jobs))
	}
}
