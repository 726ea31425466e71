package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"saltstrap/internal/master"
)

const (
	fireTimeout = 30 * time.Second
	// No host waits for its events, so each batch gathers for this much longer than the last. A big run then starts few processes.
	eventGatherStep = 5 * time.Millisecond
)

func (m *machine) Fire(ctx context.Context, event master.Event) error {
	_, err := m.events.One(ctx, event)
	return err
}

// fireAll sends no event twice, since a reactor would act on each.
func (m *machine) fireAll(ctx context.Context, events []master.Event) ([]struct{}, error) {
	m.events.Gather = min(m.events.Gather+eventGatherStep, maxGather)
	text, err := json.Marshal(events)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	left := len(events)
	err = m.client(ctx).ask(ctx, "fire", string(text), func(string) bool {
		left--
		return left > 0
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = master.ErrUnresponsive
	}
	return make([]struct{}, len(events)), err
}
