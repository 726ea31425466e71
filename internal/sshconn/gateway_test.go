package sshconn

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/testbed"
	"saltstrap/internal/wait"
)

// dialMany logs in n times at once, and counts the outcomes by code.
func (o operator) dialMany(d *Dialer, n int, target Target) map[string]int {
	var mu sync.Mutex
	var all sync.WaitGroup
	outcomes := map[string]int{}
	for range n {
		all.Go(func() {
			outcome := "ok"
			if conn, err := d.Dial(o.t.Context(), target); err != nil {
				outcome = fault.From(err).Code
			} else {
				conn.Close()
			}
			mu.Lock()
			defer mu.Unlock()
			outcomes[outcome]++
		})
	}
	all.Wait()
	return outcomes
}

func behind(gateway Target, h *testbed.Host) Target {
	target := asRoot(h)
	target.Gateway = &gateway.Login
	return target
}

func clientOf(t *testing.T, conn *Conn) string {
	client, err := output(t, conn, `echo "${SSH_CLIENT%% *}"`)
	must(t, err)
	return client
}

func TestGatewayIsShared(t *testing.T) {
	o := newOperator(t)
	bastion := o.Host("bastion", quickFailures, testbed.SSHD("MaxSessions 0"))
	h := o.Host("web")
	d := o.dialer()
	target := behind(withPassword(bastion, testbed.Password), h)
	equal(t, fmt.Sprint(o.dialMany(d, 16, target)), "map[ok:16]")
	equal(t, bastion.Logins(), 1)
	equal(t, strings.Contains(h.SSHDLog(), "MaxStartups"), false)
	conn := o.login(d, target)
	equal(t, clientOf(t, conn), bastion.Addr)
	o.refused(d, asRoot(bastion), "no-shell", "MaxSessions")

	bastion.Run(`pkill -P "$(cat /run/sshd.pid)"; pkill -u vagrant || :`)
	o.Eventually("the login behind the gateway has ended", func() bool { return wait.IsDone(conn.closed) })
	_, err := output(t, conn, "true")
	equal(t, fault.Is(err, fault.ConnectionLost), true)
	o.login(d, target)

	wrong := behind(withPassword(bastion, "wrong"), h)
	equal(t, fmt.Sprint(o.dialMany(d, 8, wrong)), "map[login-refused:8]")
	o.refused(d, wrong, "login-refused", "gateway "+bastion.Addr)
	equal(t, strings.Count(bastion.SSHDLog(), "Failed password"), 1)
}

func TestGatewayFailuresAreNotTheHosts(t *testing.T) {
	o := newOperator(t)
	bastion := o.Host("bastion", testbed.SSHD("AllowTcpForwarding yes", "PermitOpen *:22 *:23"))
	target := behind(asRoot(bastion), bastion)
	target.Port = 23
	o.refused(o.dialer(), target, "unreachable", "behind "+bastion.Addr)
	target.Port = 24
	o.refused(o.dialer(), target, "gateway-refused", "AllowTcpForwarding")
	target.Gateway.Port = 23
	o.refused(o.dialer(), target, "gateway-unreachable")
}

func TestProxiesFromTheConfiguration(t *testing.T) {
	o := newOperator(t)
	outer, inner, h := o.Host("outer"), o.Host("inner"), o.Host("web")
	o.sshFile("config", fmt.Sprintf(`
Host outer
	HostName %[1]s
	User vagrant
Host chained piped broken
	HostName %[3]s
Host chained
	ProxyJump outer,vagrant@[%[2]s]:22
Host piped
	ProxyCommand ssh -F none -i %[4]s -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no -W %%h:%%p root@%[1]s
Host broken
	ProxyCommand sh -c 'echo no route to %%n >&2'
Host loop*
	ProxyJump loop-gateway,loop-other
`, outer.Addr, inner.Addr6, h.Addr, o.Key))

	conn := o.login(o.dialer(), Target{Login: model.Login{Host: "chained"}, DefaultUser: "root"})
	equal(t, clientOf(t, conn), inner.Addr)
	equal(t, len(conn.Notes), 3)
	equal(t, outer.Logins(), 1)

	equal(t, clientOf(t, o.login(o.dialer(), Target{Login: model.Login{Host: "piped"}, DefaultUser: "root"})), outer.Addr)
	o.refused(o.dialer(), Target{Login: model.Login{Host: "broken"}}, "gateway-unreachable", "no route to broken")
	o.refused(o.dialer(), Target{Login: model.Login{Host: "loop"}}, "ssh-config")
}
