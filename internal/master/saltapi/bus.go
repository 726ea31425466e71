package saltapi

import (
	"context"
	"encoding/json"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/text"
)

// A job returns once every minion has answered, or after its own seconds and gatherSeconds.
const pingSeconds, callSeconds, gatherSeconds = 3, 10, 2

// CheckPublish pings an id that no minion has.
func (m *machine) CheckPublish(ctx context.Context) error {
	_, err := m.Ping(ctx, master.ProbeID)
	return master.Unresponsive(err)
}

func (m *machine) Ping(ctx context.Context, id string) (bool, error) { return m.pings.One(ctx, id) }

func (m *machine) pingAll(ctx context.Context, ids []string) ([]bool, error) {
	answers, err := m.publish(ctx, lowstate{Function: "test.ping", Targets: ids, Timeout: pingSeconds})
	answered := make([]bool, len(ids))
	for i, id := range ids {
		answered[i] = string(answers[id]) == "true"
	}
	return answered, err
}

func (m *machine) Call(ctx context.Context, ids []string, function ...string) (map[string]json.RawMessage, error) {
	return m.publish(ctx, lowstate{Function: function[0], Args: function[1:], Targets: ids, Timeout: callSeconds})
}

func (m *machine) publish(ctx context.Context, low lowstate) (map[string]json.RawMessage, error) {
	low.Client, low.TargetType, low.GatherTimeout, low.FullReturn = "local", "list", gatherSeconds, true
	var returns map[string]json.RawMessage
	err := m.call(ctx, low, low.Function == "test.ping", &returns)
	answers := map[string]json.RawMessage{}
	for id, text := range returns {
		// A silent minion has false in place of a mapping, or a sentence of the master's.
		var full struct {
			Ret json.RawMessage
			Out string
		}
		if json.Unmarshal(text, &full) == nil && full.Ret != nil && full.Out != "no_return" {
			answers[id] = full.Ret
		}
	}
	return answers, err
}

func (m *machine) Fire(ctx context.Context, event master.Event) error {
	failed, err := m.events.One(ctx, event)
	if err != nil {
		return err
	}
	return failed
}

// fireAll sends one event at a time, since each has the master start a process.
func (m *machine) fireAll(ctx context.Context, events []master.Event) ([]error, error) {
	errs := make([]error, len(events))
	for i, event := range events {
		if m.noEvents != nil {
			return nil, m.noEvents
		}
		var fired json.RawMessage
		switch errs[i] = m.call(ctx, lowstate{Client: "runner", Function: "event.send", Event: &event}, false, &fired); {
		case fault.Is(errs[i], fault.APIRefused):
			m.noEvents = errs[i]
		case errs[i] == nil && string(fired) != "true":
			errs[i] = fault.Script(fault.MasterFailed, "run event.send", text.Printable(string(fired)))
		}
	}
	return errs, nil
}
