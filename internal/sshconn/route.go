package sshconn

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/sshconn/sshconfig"
)

const maxHops = 10

// route is a target with the operator's SSH configuration applied.
type route struct {
	sshconfig.Settings
	target Target
	// via is the gateway, or nil.
	via *route
}

func (d *Dialer) route(ctx context.Context, target Target, hops int) (*route, error) {
	if hops > maxHops {
		return nil, fault.New(fault.SSHConfig, "more than %d jump hosts lead to %s", maxHops, target.Host).
			WithHint("look for a ProxyJump that applies to the jump host itself, and give that host \"ProxyJump none\"")
	}
	settings, err := d.Config.Resolve(ctx, sshconfig.Query{
		Host: target.Host, Port: target.Port, User: target.User, Options: target.Options, ConfigFile: target.ConfigFile,
		DefaultUser: cmp.Or(target.Login.DefaultUser, target.DefaultUser),
	})
	if err != nil {
		return nil, err
	}
	way := &route{Settings: settings, target: target}
	gateway := target.Gateway
	if gateway == nil {
		for _, jump := range settings.Jumps {
			gateway = &model.Login{
				Host: jump.Host, Port: jump.Port, User: jump.User, Gateway: gateway,
				KnownHostsFile: target.KnownHostsFile, Timeout: target.Timeout, ConfigFile: target.ConfigFile,
			}
		}
	}
	if gateway != nil {
		way.via, err = d.route(ctx, Target{Login: *gateway}, hops+1)
	}
	return way, err
}

func (r *route) address() string { return net.JoinHostPort(r.HostName, strconv.Itoa(r.Port)) }

func (r *route) timeout() time.Duration {
	return cmp.Or(r.target.Timeout, r.ConnectTimeout, DefaultTimeout)
}

// server is the same for routes that end at the same sshd.
func (r *route) server() string {
	if r.via != nil {
		return r.via.server() + " " + r.address()
	}
	return r.ProxyCommand + " " + r.address()
}

// login is the same for routes that can share a connection. It holds secrets.
func (r *route) login() string {
	t := r.target
	key := fmt.Sprintf("%q", []string{r.server(), r.User, string(t.Password), t.KeyFile, string(t.Passphrase), t.HostKey, t.KnownHostsFile})
	if r.via != nil {
		return r.via.login() + key
	}
	return key
}
