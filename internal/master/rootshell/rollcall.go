package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
)

// rollCallQuiet is the least time without an answer after which the rest count as silent.
const rollCallQuiet = 6 * time.Second

// RollCall listens for as long as answers keep coming, so a big fleet gets the time that it needs.
func (m *machine) RollCall(ctx context.Context, ids []string) (map[string]string, error) {
	if m.clients.unusable.Load() {
		answers, err := m.Call(ctx, ids, master.VersionFunction)
		return master.Versions(answers), err
	}
	waiting := make(map[string]bool, len(ids))
	for _, id := range ids {
		waiting[id] = true
	}
	listening, stop := context.WithCancel(ctx)
	defer stop()
	timeout := time.AfterFunc(publishPatience, stop)
	defer timeout.Stop()
	var (
		mu      sync.Mutex
		quiet   = rollCallQuiet
		answers = make(map[string]json.RawMessage, len(ids))
	)
	published, err := m.client(ctx).ping(listening, job{
		ids: ids, function: []string{master.VersionFunction},
		published: func(lag time.Duration) {
			quiet = max(quiet, lag)
			timeout.Reset(quiet)
		},
		answered: func(id string, value json.RawMessage) {
			mu.Lock()
			defer mu.Unlock()
			if waiting[id] {
				delete(waiting, id)
				answers[id] = value
				timeout.Reset(quiet)
			}
			if len(waiting) == 0 {
				stop()
			}
		},
	})
	if ctx.Err() == nil && errors.Is(err, context.Canceled) {
		if err = nil; !published {
			err = master.ErrUnresponsive
		}
	}
	mu.Lock()
	defer mu.Unlock()
	return master.Versions(answers), err
}

func (m *machine) Contacts(ctx context.Context, ids []string) (map[string]master.Contact, error) {
	heard, err := readContacts[float64](ctx, m, "heard", ids)
	if err != nil {
		return nil, err
	}
	// Read last, so that a key which is replaced meanwhile counts as newer than the contact.
	dates, err := m.keyDates(ctx, ids)
	if err != nil {
		return nil, err
	}
	recordsEverySignIn := m.config.Settings["minion_data_cache"] != false
	contacts := make(map[string]master.Contact, len(ids))
	for _, id := range ids {
		contact := master.Contact{Written: dates[id].written}
		seconds, found := heard[id]
		if found {
			contact.Heard = time.UnixMicro(int64(seconds * 1e6)).UTC()
		}
		if found || recordsEverySignIn {
			contact.Placed = dates[id].placed
		}
		contacts[id] = contact
	}
	return contacts, nil
}

func (m *machine) CachedVersions(ctx context.Context, ids []string) (map[string]string, error) {
	answers, err := readContacts[json.RawMessage](ctx, m, "versions", ids)
	return master.Versions(answers), err
}

func readContacts[T any](ctx context.Context, m *machine, verb string, ids []string) (found map[string]T, err error) {
	cmd := m.command("read Salt's caches", "salt_python", map[string]string{"program": script("contacts.py")})
	cmd.Stdin, cmd.Private, cmd.KillOnCancel = []byte(verb+" "+strings.Join(ids, ",")), true, true
	cmd.Bulk = len(ids) > manyKeys
	result, err := m.Run(ctx, cmd)
	if err == nil && json.Unmarshal([]byte(result.Stdout), &found) != nil {
		err = fault.Script(fault.MasterFailed, cmd.Name, result.ErrTail(1))
	}
	return found, err
}
