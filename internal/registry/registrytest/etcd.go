package registrytest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"saltstrap/internal/model"
)

// Etcd is a cluster on loopback that demands client certificates.
type Etcd struct {
	Members   []*Server
	Authority Authority
	// Admin is a client for what saltstrap itself never does.
	Admin *clientv3.Client
}

// StartEtcd returns once the cluster has a leader. Each member also listens, with
// the same port, on the further addresses, such as that of the test hosts' bridge.
func StartEtcd(t testing.TB, size int, further ...string) *Etcd {
	t.Helper()
	e := &Etcd{Authority: NewAuthority(t, further...)}
	addresses := FreeAddresses(t, 2*size)
	var cluster []string
	for i := range size {
		cluster = append(cluster, fmt.Sprintf("m%d=http://%s", i, addresses[size+i]))
	}
	for i := range size {
		client, peer := "https://"+addresses[i], "http://"+addresses[size+i]
		listen := client
		for _, address := range further {
			listen += "," + strings.Replace(client, "127.0.0.1", address, 1)
		}
		e.Members = append(e.Members, newServer(t, addresses[i], "etcd",
			"--name", fmt.Sprint("m", i), "--data-dir", t.TempDir(), "--initial-cluster", strings.Join(cluster, ","),
			"--listen-client-urls", listen, "--advertise-client-urls", client,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
			"--client-cert-auth", "--trusted-ca-file", e.Authority.CA, "--cert-file", e.Authority.Cert, "--key-file", e.Authority.Key,
			"--bcrypt-cost", "4"))
	}
	e.Members[0].await(t, e.connect)
	t.Cleanup(func() { _ = e.Admin.Close() })
	return e
}

func (e *Etcd) connect() error {
	admin, err := clientv3.New(clientv3.Config{Endpoints: e.Config("").Etcd.Endpoints, TLS: e.Authority.client, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if _, err := admin.Get(ctx, "ready"); err != nil {
		_ = admin.Close()
		return err
	}
	e.Admin = admin
	return nil
}

// ExpireTokens ends a user's logins. Authentication must be on, with Password as root's and the user's.
func (e *Etcd) ExpireTokens(t testing.TB, user string) {
	t.Helper()
	root, err := clientv3.New(clientv3.Config{
		Endpoints: e.Config("").Etcd.Endpoints, TLS: e.Authority.client, Logger: zap.NewNop(), Username: "root", Password: Password,
	})
	must(t, err)
	defer func() { _ = root.Close() }()
	_, err = root.UserChangePassword(t.Context(), user, Password)
	must(t, err)
}

// Config locates a registry under the given prefix.
func (e *Etcd) Config(prefix string) model.Registry {
	config := &model.Etcd{Prefix: prefix, TLS: e.Authority.TLS}
	for _, member := range e.Members {
		config.Endpoints = append(config.Endpoints, "https://"+member.Address)
	}
	return model.Registry{Etcd: config}
}

// Leader returns the member that leads the cluster now.
func (e *Etcd) Leader(t testing.TB) (leader *Server) {
	t.Helper()
	e.Members[0].await(t, func() error {
		for _, member := range e.Members {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			status, err := e.Admin.Status(ctx, "https://"+member.Address)
			cancel()
			if err == nil && status.Leader == status.Header.MemberId {
				leader = member
				return nil
			}
		}
		return fmt.Errorf("none of %d members leads", len(e.Members))
	})
	return leader
}
