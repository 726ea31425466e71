package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
)

const fireTimeout = 30 * time.Second

func (m *machine) Fire(ctx context.Context, event master.Event) error {
	_, err := m.events.do(ctx, event)
	return err
}

func (m *machine) fireAll(ctx context.Context, events []master.Event) ([]struct{}, error) {
	left, err := m.fire(ctx, events)
	// A client ends when salt-master restarts or the connection breaks, and a new one gets the rest.
	if err != nil && !errors.Is(err, master.ErrStopped) && !errors.Is(err, errBusSilent) {
		_, err = m.fire(ctx, left)
	}
	return make([]struct{}, len(events)), err
}

var errBusSilent = fault.Script(fault.MasterFailed, "fire events", "the event bus does not answer")

// fire returns the events that it has not fired.
func (m *machine) fire(ctx context.Context, events []master.Event) (left []master.Event, err error) {
	text, err := json.Marshal(events)
	if err != nil {
		return events, err
	}
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	err = m.client(ctx).ask(ctx, "fire", string(text), func(string) bool {
		events = events[1:]
		return len(events) > 0
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = errBusSilent
	}
	return events, err
}
