package saltapi

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

// keyText is a key as key.print gives it. Salt 3008 can list several denied ones.
type keyText string

func (k *keyText) UnmarshalJSON(text []byte) error {
	var list []string
	if json.Unmarshal(text, &list) == nil && len(list) > 0 {
		*k = keyText(list[0])
		return nil
	}
	return json.Unmarshal(text, (*string)(k))
}

func (m *machine) Keys(ctx context.Context) (map[string]pki.Entry, error) { return m.print(ctx, "*") }

func (m *machine) print(ctx context.Context, globs ...string) (map[string]pki.Entry, error) {
	var files map[string]map[string]keyText
	low := lowstate{Function: "key.print", Match: strings.Join(globs, ",")}
	err := m.wheel(ctx, low, true, &files)
	// Salt fails when a key moves between its listing and its reading.
	if fault.Is(err, fault.MasterFailed) {
		err = m.wheel(ctx, low, true, &files)
	}
	entries := map[string]pki.Entry{}
	for i, dir := range pki.Directories {
		for id, text := range files[dir] {
			entry := entries[id]
			*entry.Slots()[i] = pki.Clean(string(text))
			entries[id] = entry
		}
	}
	return entries, err
}

func (m *machine) Read(ctx context.Context, id string) (pki.Entry, error) {
	return m.reads.One(ctx, id)
}

func (m *machine) readAll(ctx context.Context, ids []string) ([]pki.Entry, error) {
	found, err := m.print(ctx, ids...)
	entries := make([]pki.Entry, len(ids))
	for i, id := range ids {
		entries[i] = found[id]
	}
	return entries, err
}

func (*machine) Written(context.Context, ...string) (map[string]time.Time, error) { return nil, nil }

func (*machine) Placed(context.Context, ...string) (map[string]time.Time, error) { return nil, nil }

func (*machine) CheckOwnKey(context.Context) (master.OwnKey, error) {
	return master.OwnKey{}, errors.ErrUnsupported
}

// RotateAES has nothing to do: Salt asks for a rotation as it deletes or rejects a key.
func (*machine) RotateAES(context.Context) (bool, error) { return false, nil }

// CheckWrite shows only that we are permitted to write. A function that is called without
// its argument passes the permission check, and then fails before it does anything.
func (m *machine) CheckWrite(ctx context.Context) error {
	if m.mayWrite.Load() {
		return nil
	}
	functions := []string{"key.accept_dict", "key.reject_dict", "key.delete_dict"}
	err := parallel.FirstError(parallel.Map(functions, func(function string) error {
		return m.call(ctx, lowstate{Client: "wheel", Function: function}, true, new(json.RawMessage))
	}))
	m.mayWrite.Store(err == nil)
	return err
}
