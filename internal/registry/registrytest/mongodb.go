package registrytest

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"saltstrap/internal/model"
)

// The database that MongoDB.Config names, and the password of its user root.
const (
	Database = "inventory"
	Password = "s3cret-pass"
)

// MongoDB is a replica set of one on loopback that demands TLS, a client certificate and a login.
type MongoDB struct {
	*Server
	Authority Authority
	// Admin is a client for what saltstrap itself never does.
	Admin *mongo.Client
}

// StartMongoDB returns once the server is primary.
func StartMongoDB(t testing.TB, alsoOn ...string) *MongoDB {
	t.Helper()
	m := &MongoDB{Authority: NewAuthority(t, alsoOn...)}
	address, keyFile := FreeAddresses(t, 1)[0], filepath.Join(t.TempDir(), "key")
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	must(t, os.WriteFile(keyFile, []byte(rand.Text()), 0o600))
	m.Server = newServer(t, address, "mongod", "--bind_ip", strings.Join(append(alsoOn, host), ","), "--port", port, "--nounixsocket",
		"--dbpath", t.TempDir(),
		"--replSet", "test", "--keyFile", keyFile, "--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "64",
		"--tlsMode", "requireTLS", "--tlsCAFile", m.Authority.CA, "--tlsCertificateKeyFile", m.Authority.Bundle)

	// Until it has a user, MongoDB lets a client on loopback set it up.
	first := m.connect(t, "mongodb://"+address+"/?directConnection=true").Database("admin")
	for _, command := range []bson.D{
		{{Key: "replSetInitiate", Value: bson.M{"_id": "test", "members": bson.A{bson.M{"_id": 0, "host": address}}}}},
		{{Key: "createUser", Value: "root"}, {Key: "pwd", Value: Password}, {Key: "roles", Value: bson.A{"root"}}},
	} {
		m.await(t, func() error { return first.RunCommand(t.Context(), command).Err() })
	}
	m.Admin = m.connect(t, m.URI("root", Password))
	return m
}

func (m *MongoDB) connect(t testing.TB, uri string) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri).SetTLSConfig(m.Authority.client))
	must(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = client.Disconnect(ctx)
	})
	return client
}

// URI logs in as a user of the admin database.
func (m *MongoDB) URI(user, password string) string {
	return "mongodb://" + user + ":" + password + "@" + m.Address + "/?replicaSet=test"
}

// Config locates a registry in the given collection.
func (m *MongoDB) Config(collection string) model.Registry {
	return model.Registry{MongoDB: &model.MongoDB{
		URI: model.Secret(m.URI("root", Password)), Database: Database, Collection: collection, TLS: m.Authority.TLS,
	}}
}
