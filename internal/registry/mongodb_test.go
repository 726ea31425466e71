package registry_test

import (
	"bytes"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/registry"
	"saltstrap/internal/registry/registrytest"
)

func TestMongoDB(t *testing.T) {
	t.Parallel()
	server := registrytest.StartMongoDB(t)
	t.Run("refused", func(t *testing.T) {
		refused(t, server.Authority.TLS, func(address string, files model.TLS) model.Registry {
			config := server.Config("refused")
			config.MongoDB.URI, config.MongoDB.TLS = model.Secret(strings.Replace(string(config.MongoDB.URI), server.Address, address,
				1)), files
			return config
		}, server.Address)
	})
	t.Run("permissions", func(t *testing.T) { testMongoPermissions(t, server) })
	t.Run("inventory", func(t *testing.T) { testInventory(t, server) })
	t.Run("race on an id field without an index", func(t *testing.T) {
		config := server.Config("unindexed")
		config.MongoDB.IDField = "name"
		testRace(t, open(t, config))
	})
	conform(t, backend{
		config: server.Config,
		plant: func(t *testing.T, name, id, text string) {
			var host bson.D
			must(t, bson.UnmarshalExtJSON([]byte(`{"_id": "`+id+`", "saltstrap": `+text+`}`), false, &host))
			_, err := server.Admin.Database(registrytest.Database).Collection(name).InsertOne(t.Context(), host)
			must(t, err)
		},
		crash: func(t *testing.T) {
			server.Kill()
			server.Start(t)
		},
	})
}

func testMongoPermissions(t *testing.T, server *registrytest.MongoDB) {
	must(t, server.Admin.Database("admin").RunCommand(t.Context(), bson.D{
		{Key: "createUser", Value: "reader"},
		{Key: "pwd", Value: registrytest.Password},
		{Key: "roles", Value: bson.A{bson.M{"role": "read", "db": registrytest.Database}}},
	}).Err())
	config := server.Config("hosts")
	config.MongoDB.URI = model.Secret(server.URI("reader", registrytest.Password))
	wantFault(t, open(t, config).CheckWrite(t.Context()), fault.RegistryDenied, "not authorized")

	config.MongoDB.Database = "other"
	_, err := registry.Open(t.Context(), config)
	wantFault(t, err, fault.RegistryDenied, "not authorized")

	config.MongoDB.URI = model.Secret(server.URI("reader", registrytest.Password+"x"))
	_, err = registry.Open(t.Context(), config)
	wantFault(t, err, fault.RegistryDenied, "Authentication failed")
}

func testInventory(t *testing.T, server *registrytest.MongoDB) {
	ctx, db := t.Context(), server.Admin.Database(registrytest.Database)
	must(t, db.CreateCollection(ctx, "machines", options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 2})))
	machines := db.Collection("machines")
	for _, text := range []string{
		`{"_id": 1, "net": {"name": "web1", "mtu": {"$numberLong": "9000"}}, "tools": {"ipmi": true}, "rack": [4, "b"]}`,
		`{"_id": 2, "net": {"name": "WEB1"}}`, `{"_id": 3, "net": {"name": "twin"}}`, `{"_id": 4, "net": {"name": "twin"}}`, `{"_id": 5}`,
	} {
		var host bson.D
		must(t, bson.UnmarshalExtJSON([]byte(text), false, &host))
		_, err := machines.InsertOne(ctx, host)
		must(t, err)
	}
	others := func() (all []byte) {
		for id := 1; id <= 5; id++ {
			host, err := machines.FindOne(ctx, bson.M{"_id": id}, options.FindOne().SetProjection(bson.M{"tools.salt": 0})).Raw()
			must(t, err)
			all = append(all, host...)
		}
		return all
	}
	before := others()

	config := server.Config("machines")
	config.MongoDB.IDField, config.MongoDB.Field = "net.name", "tools.salt"
	store := open(t, config)
	set(t, store, "web1", model.RecordAccepted, key(1), "a")
	set(t, store, "web1", model.RecordRevoked, key(1), "a")
	set(t, store, "new", model.RecordAccepted, key(2), "a")
	_, err := store.Get(ctx, "twin")
	wantFault(t, err, fault.RegistryFormat, "2 documents")

	if !bytes.Equal(before, others()) {
		t.Error("fields other than ours changed")
	}
	must(t, machines.FindOne(ctx, bson.M{"_id": 1, "tools.salt.state": "revoked"}).Err())
	records, err := store.List(ctx)
	if err != nil || len(records) != 2 || records[0].ID != "new" || records[1].ID != "web1" {
		t.Errorf("listed %+v, %v", records, err)
	}
}
