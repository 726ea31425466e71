package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/auth"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

type mongoDB struct {
	client              *mongo.Client
	where               string
	inventory, messages *mongo.Collection
	idField, field      string
}

func openMongoDB(ctx context.Context, config model.MongoDB) (database, error) {
	m := &mongoDB{idField: cmp.Or(config.IDField, "_id"), field: cmp.Or(config.Field, "saltstrap")}
	if config.Database == "" || config.Collection == "" {
		return nil, fault.New(fault.RegistryConfig, "the MongoDB registry has no database or no collection").
			WithHint("name both under saltstrap.registry.mongodb")
	}
	if err := m.checkFields(); err != nil {
		return nil, err
	}
	settings, err := clientOptions(config)
	if err != nil {
		return nil, err
	}
	m.where = "MongoDB at " + strings.Join(settings.Hosts, ", ")
	if m.client, err = mongo.Connect(settings); err != nil {
		return nil, m.fault(err)
	}
	db := m.client.Database(config.Database)
	m.inventory, m.messages = db.Collection(config.Collection), db.Collection(config.Collection+"_saltstrap_messages")

	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if _, err := m.find(ctx, bson.M{"_id": nil}); err != nil {
		_ = m.client.Disconnect(ctx)
		return nil, err
	}
	return m, nil
}

func (m *mongoDB) checkFields() error {
	for _, name := range []string{m.idField, m.field} {
		if slices.Contains(strings.Split(name, "."), "") || strings.ContainsAny(name, "$\x00") {
			return fault.New(fault.RegistryConfig, "%q is not the name of a MongoDB field", name).
				WithHint("write a plain name, or names joined by dots")
		}
	}
	for _, id := range []string{m.idField, "_id"} {
		if strings.HasPrefix(id+".", m.field+".") || strings.HasPrefix(m.field, id+".") {
			return fault.New(fault.RegistryConfig, "the registry's field %q overlaps %q", m.field, id).
				WithHint("give saltstrap a field of its own")
		}
	}
	return nil
}

// clientOptions overrides the URI's consistency: a stale read or a write that is
// rolled back could revive a revoked key.
func clientOptions(c model.MongoDB) (*options.ClientOptions, error) {
	settings := options.Client().SetAppName("saltstrap").ApplyURI(string(c.URI)).
		SetReadPreference(readpref.Primary()).SetReadConcern(readconcern.Majority()).SetWriteConcern(writeconcern.Majority())
	// The driver's message is left out, as it may quote part of the password.
	if settings.Validate() != nil {
		return nil, fault.New(fault.RegistryConfig, "the MongoDB registry's URI cannot be used").
			WithHint("write mongodb://USER:PASSWORD@HOST,HOST/?replicaSet=NAME with the password percent-encoded, " +
				"and check the files and SRV name in it")
	}
	secure, err := loadTLS(c.TLS)
	if secure != nil {
		settings.SetTLSConfig(secure)
	}
	return settings, err
}

// Error codes of the MongoDB server.
const (
	mongoUnauthorized  = 13
	mongoNotReplicaSet = 40573
)

func (m *mongoDB) fault(err error) error {
	if err == nil {
		return nil
	}
	_, badLogin := errors.AsType[*auth.Error](err)
	server, answered := errors.AsType[mongo.ServerError](err)
	switch {
	case badLogin || answered && server.HasErrorCode(mongoUnauthorized):
		return fault.New(fault.RegistryDenied, "%s refused us: %w", m.where, err).
			WithHint("check the user and password, and that its role has find, insert, update and changeStream on %s and %s",
				m.inventory.Name(), m.messages.Name())
	case answered && server.HasErrorCode(mongoNotReplicaSet):
		return fault.New(fault.RegistryConfig, "%s is a standalone server, which cannot report changes", m.where).
			WithHint("make it a replica set; one member is enough")
	case answered && !mongo.IsNetworkError(err) && !mongo.IsTimeout(err):
		return fault.New(fault.RegistryUnreachable, "%s failed: %w", m.where, err).
			WithHint("check the server's log, and the collection's validator and indexes")
	}
	return connectionFault(m.where, err)
}

// find fetches only the two fields that are our business.
func (m *mongoDB) find(ctx context.Context, filter bson.M) ([]bson.Raw, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	cursor, err := m.inventory.Find(ctx, filter, options.Find().SetProjection(bson.M{m.idField: 1, m.field: 1}))
	if err != nil {
		return nil, m.fault(err)
	}
	var hosts []bson.Raw
	err = cursor.All(ctx, &hosts)
	return hosts, m.fault(err)
}

func lookup(host bson.Raw, path string) bson.RawValue {
	return host.Lookup(strings.Split(path, ".")...)
}

func (m *mongoDB) id(host bson.Raw) string {
	id, _ := lookup(host, m.idField).StringValueOK()
	return id
}

// row returns nil for a document that has no record.
func (m *mongoDB) row(host bson.Raw) *row {
	value := lookup(host, m.field)
	if value.IsZero() || value.Type == bson.TypeNull {
		return nil
	}
	r := &row{id: m.id(host)}
	r.err = value.Unmarshal(&r.doc)
	return r
}

func (m *mongoDB) rows(ctx context.Context, filter bson.M) ([]row, error) {
	hosts, err := m.find(ctx, filter)
	var rows []row
	place := map[string]int{}
	for _, host := range hosts {
		r := m.row(host)
		if r == nil {
			continue
		}
		if first, twice := place[r.id]; twice {
			rows[first].err = errors.New("several documents have that id")
			continue
		}
		place[r.id] = len(rows)
		rows = append(rows, *r)
	}
	return rows, err
}

func (m *mongoDB) readAll(ctx context.Context) ([]row, error) {
	return m.rows(ctx, bson.M{m.field: bson.M{"$exists": true}})
}

func (m *mongoDB) read(ctx context.Context, id string) (*row, swap, error) {
	hosts, err := m.find(ctx, bson.M{m.idField: bson.M{"$eq": id}})
	if err != nil {
		return nil, nil, err
	}
	// A collection's collation may match ids that Salt tells apart.
	hosts = slices.DeleteFunc(hosts, func(host bson.Raw) bool { return m.id(host) != id })
	switch len(hosts) {
	case 0:
		return nil, func(ctx context.Context, doc document) error { return m.insert(ctx, id, doc) }, nil
	case 1:
		found := m.row(hosts[0])
		unchanged := bson.M{"_id": bson.M{"$eq": hosts[0].Lookup("_id")}, m.field: nil}
		if found != nil {
			delete(unchanged, m.field)
			unchanged[m.field+".revision"] = found.doc.Revision
		}
		return found, func(ctx context.Context, doc document) error { return m.update(ctx, id, unchanged, doc) }, nil
	}
	return nil, nil, fault.New(fault.RegistryFormat, "%d documents in %s have %s %q", len(hosts), m.inventory.Name(), m.idField, id).
		WithHint("leave one document for each minion id")
}

func (m *mongoDB) update(ctx context.Context, id string, unchanged bson.M, doc document) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := m.inventory.UpdateOne(ctx, unchanged, bson.M{"$set": bson.M{m.field: doc}})
	if err == nil && result.MatchedCount == 0 {
		return conflict(id)
	}
	return m.fault(err)
}

// insert adds a host that the inventory lacks. Its _id follows from the minion id,
// so two runs cannot both add it, even with no unique index on the id field.
func (m *mongoDB) insert(ctx context.Context, id string, doc document) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	filter, fields := bson.M{"_id": id}, bson.M{m.field: doc}
	if m.idField != "_id" {
		sum := sha256.Sum256([]byte(id))
		filter["_id"], fields[m.idField] = bson.ObjectID(sum[:]), id
	}
	result, err := m.inventory.UpdateOne(ctx, filter, bson.M{"$setOnInsert": fields}, options.UpdateOne().SetUpsert(true))
	if err == nil && result.UpsertedCount == 0 {
		return conflict(id)
	}
	return m.fault(err)
}

func (m *mongoDB) CheckWrite(ctx context.Context) error {
	err := m.update(ctx, "", bson.M{"_id": bson.M{"$in": bson.A{}}}, document{})
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

func (m *mongoDB) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return m.client.Disconnect(ctx)
}
