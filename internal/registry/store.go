package registry

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

// database is what differs between etcd and MongoDB. Its errors are faults.
type database interface {
	// read returns a nil row when the id has no record.
	read(ctx context.Context, id string) (*row, swap, error)
	readAll(ctx context.Context) ([]row, error)
	// follow delivers every row, then those that change.
	follow(ctx context.Context, deliver func([]row) error) error
	send(ctx context.Context, topic string, body []byte) error

	CheckWrite(ctx context.Context) error
	Listen(ctx context.Context, topic string) (Inbox, error)
	Close() error
}

// swap stores a document unless the row has changed since it was read.
type swap func(ctx context.Context, doc document) error

type store struct{ database }

func (s store) Get(ctx context.Context, id string) (model.KeyRecord, error) {
	record, _, err := s.current(ctx, id)
	return record, err
}

func (s store) current(ctx context.Context, id string) (model.KeyRecord, swap, error) {
	found, replace, err := s.read(ctx, id)
	if err != nil || found == nil {
		return model.KeyRecord{ID: id}, replace, err
	}
	record, err := found.record()
	return record, replace, err
}

func (s store) List(ctx context.Context) ([]model.KeyRecord, error) {
	rows, err := s.readAll(ctx)
	if err != nil {
		return nil, err
	}
	all := decode(rows)
	if len(all.Unreadable) > 0 {
		return nil, all.Unreadable[0]
	}
	return all.Records, nil
}

// Put reads the record back after each attempt. A write whose answer was lost with
// a dying server is thus recognised by its revision, and not taken for a conflict.
func (s store) Put(ctx context.Context, record model.KeyRecord) error {
	if err := check(record); err != nil {
		return fault.New(fault.RegistryFormat, "%q cannot be recorded in the registry: %w", record.ID, err).
			WithHint("check the id and its key: saltstrap keys list")
	}
	const attempts = 4
	revision := model.Revision(rand.Text())
	var failure error
	for attempt := 0; ; attempt++ {
		stored, replace, err := s.current(ctx, record.ID)
		switch {
		case err != nil:
			return err
		case stored.Revision == revision:
			return nil
		case stored.Revision != record.Revision:
			return conflict(record.ID)
		case attempt == attempts:
			return failure
		}
		failure = replace(ctx, succeed(stored, record, revision, time.Now()))
		if !fault.Is(failure, fault.RegistryUnreachable) && !fault.Is(failure, fault.RegistryConflict) {
			return failure
		}
	}
}

func conflict(id string) error {
	return fault.New(fault.RegistryConflict, "%s: %w", id, ErrConflict).WithHint("let that run finish, then run again")
}

func (s store) Watch(ctx context.Context, deliver func(Update) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return s.follow(ctx, func(rows []row) error { return deliver(decode(rows)) })
}

func (s store) Send(ctx context.Context, topic string, body []byte) error {
	if len(body) > MaxMessage {
		return fault.New(fault.RegistryFormat, "a message of %d bytes is over the registry's limit of %d", len(body), MaxMessage)
	}
	return s.send(ctx, topic, body)
}

func decode(rows []row) Update {
	slices.SortFunc(rows, func(a, b row) int { return strings.Compare(a.id, b.id) })
	var update Update
	for _, row := range rows {
		if record, err := row.record(); err != nil {
			update.Unreadable = append(update.Unreadable, err)
		} else {
			update.Records = append(update.Records, record)
		}
	}
	return update
}

// ByID is List as a map.
func ByID(ctx context.Context, store Store) (map[string]model.KeyRecord, error) {
	list, err := store.List(ctx)
	records := make(map[string]model.KeyRecord, len(list))
	for _, record := range list {
		records[record.ID] = record
	}
	return records, err
}
