// Package registry keeps a shared record of minions' public keys in etcd or
// MongoDB, and carries messages to and from the masters that it feeds.
package registry

import (
	"context"
	"errors"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// ErrConflict means that a record is no longer at the revision given to Put.
var ErrConflict = errors.New("another run changed its record in the registry")

const (
	// MaxMessage is the largest body that Send takes. It fits etcd's default request limit.
	MaxMessage = 1 << 20

	connectTimeout = 5 * time.Second
	// requestTimeout outlasts a leader election in either database.
	requestTimeout = 30 * time.Second
)

// Store is an open registry. Its methods may run concurrently.
type Store interface {
	// Get returns a Record with only its ID set when there is none.
	Get(ctx context.Context, id string) (model.KeyRecord, error)
	// List returns every record, sorted by ID. It fails if one is unreadable.
	List(ctx context.Context) ([]model.KeyRecord, error)
	// Put stores a record if the stored one is still at record.Revision, and
	// otherwise returns a fault that wraps ErrConflict.
	Put(ctx context.Context, record model.KeyRecord) error
	// CheckWrite finds out, without changing anything, whether Put is permitted.
	CheckWrite(ctx context.Context) error
	// Watch delivers every record, then those that change. It returns when ctx
	// ends, deliver fails, or changes may have been missed: call it again to resume.
	Watch(ctx context.Context, deliver func(Update) error) error

	// Send passes a message to those who listen on the topic now.
	// They may receive it late, and more than once.
	Send(ctx context.Context, topic string, body []byte) error
	// Listen receives, in order, what is sent after it returns, until ctx ends.
	Listen(ctx context.Context, topic string) (Inbox, error)

	Close() error
}

// Inbox waits for the next message. After an error it is of no more use.
type Inbox func() ([]byte, error)

// Update is one delivery of a Watch.
type Update struct {
	Records []model.KeyRecord
	// Unreadable has a fault for each record left out, so that one cannot hold up the rest.
	Unreadable []error
}

// Open connects, and proves within seconds that the records can be read.
func Open(ctx context.Context, config model.Registry) (Store, error) {
	var (
		db  database
		err error
	)
	switch {
	case (config.Etcd == nil) == (config.MongoDB == nil):
		err = fault.New(fault.RegistryConfig, "a registry is either etcd or MongoDB").
			WithHint("set exactly one of saltstrap.registry.etcd and saltstrap.registry.mongodb")
	case config.Etcd != nil:
		db, err = openEtcd(ctx, *config.Etcd)
	default:
		db, err = openMongoDB(ctx, *config.MongoDB)
	}
	if err != nil {
		return nil, err
	}
	return store{db}, nil
}
