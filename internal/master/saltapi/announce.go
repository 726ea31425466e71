package saltapi

import (
	"context"

	"saltstrap/internal/master"
	"saltstrap/internal/parallel"
)

// historyTag carries what another master would log. Salt fires salt/key itself, and a
// second event under that tag would run every reactor twice.
const historyTag = "saltstrap/key"

func (m *machine) announce(ctx context.Context, change master.Change) {
	for _, line := range change.HistoryLines() {
		m.Announce(ctx, line.Event(historyTag))
	}
}

func (m *machine) sendKeyEvents(ctx context.Context, events []master.Event) error {
	errs, err := m.events.Do(ctx, events...)
	return parallel.FirstError(append(errs, err))
}
