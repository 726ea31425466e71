package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"saltstrap/internal/master"
)

const fireTimeout = 30 * time.Second

func (m *machine) Fire(ctx context.Context, event master.Event) error {
	_, err := m.events.One(ctx, event)
	return err
}

// fireAll sends no event twice, since a reactor would act on each.
func (m *machine) fireAll(ctx context.Context, events []master.Event) ([]struct{}, error) {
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
