package master

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/remote"
)

const (
	fireTimeout = 30 * time.Second
	// A herald is used for heraldLife. The master ends it a while later, even if this process was killed.
	heraldLife = time.Minute
)

// A herald is fire.py running on the master and reading a named pipe. Python takes
// half a second to load Salt, so one start serves many events.
type herald struct {
	pipe    string
	started time.Time
	dismiss context.CancelFunc

	listening chan struct{}
	fired     atomic.Int64
	// news is signalled after fired has grown.
	news chan struct{}

	// err is set before gone is closed.
	err  error
	gone chan struct{}
}

func (m *shellMaster) Fire(ctx context.Context, event Event) error {
	_, err := m.events.do(ctx, event)
	return err
}

// fireAll runs for one batch at a time.
func (m *shellMaster) fireAll(ctx context.Context, events []Event) ([]struct{}, error) {
	results := make([]struct{}, len(events))
	if h := m.herald.Load(); h != nil && time.Since(h.started) < heraldLife {
		// It fails if salt-master has restarted since, and then a new one gets the rest.
		if events, _ = m.hand(ctx, h, events); len(events) == 0 {
			return results, nil
		}
	}
	m.herald.Swap(nil).stop()
	h := m.startHerald(ctx)
	m.herald.Store(h)
	_, err := m.hand(ctx, h, events)
	if err != nil {
		m.herald.Swap(nil).stop()
	}
	return results, err
}

func (m *shellMaster) startHerald(ctx context.Context) *herald {
	h := &herald{
		pipe: "/run/saltstrap-events-" + rand.Text(), started: time.Now(),
		listening: make(chan struct{}), news: make(chan struct{}, 1), gone: make(chan struct{}),
	}
	ctx, h.dismiss = context.WithCancel(ctx)
	cmd := m.command("fire events", "fire.sh", map[string]string{"program": script("fire.py"), "pipe": h.pipe})
	cmd.Timeout, cmd.KillOnCancel = heraldLife+fireTimeout, true
	listen := sync.OnceFunc(func() { close(h.listening) })
	cmd.OnLine = func(line string) {
		switch line {
		case "listening":
			listen()
		case "fired":
			h.fired.Add(1)
			select {
			case h.news <- struct{}{}:
			default:
			}
		}
	}
	go func() {
		defer close(h.gone)
		h.err = m.runOnce(ctx, cmd)
	}()
	return h
}

// runOnce does not dial again, since an idle herald is no reason to. It returns why the command ended.
func (m *shellMaster) runOnce(ctx context.Context, cmd remote.Command) error {
	shell, err := m.connect(ctx, nil)
	if err != nil {
		return err
	}
	result, err := shell.Run(ctx, cmd)
	if err != nil {
		return err
	}
	return fault.Script(CodeFailed, cmd.Name, result.ErrTail(5))
}

// hand passes events to a herald, and returns those that it has not fired.
func (m *shellMaster) hand(ctx context.Context, h *herald, events []Event) (left []Event, err error) {
	var lines bytes.Buffer
	for _, event := range events {
		if err := json.NewEncoder(&lines).Encode(event); err != nil {
			return events, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fireTimeout)
	defer cancel()
	before, sent := h.fired.Load(), make(chan error, 1)
	for listening := h.listening; ; {
		select {
		case <-listening:
			listening = nil
			go func() {
				_, err := m.check(ctx, remote.Command{
					Name: "pass on events", Script: `[ -p "$pipe" ] && cat >"$pipe"`, Vars: map[string]string{"pipe": h.pipe},
					Stdin: lines.Bytes(), Timeout: fireTimeout,
				})
				sent <- err
			}()
		case <-h.news:
		case err = <-sent:
		case <-h.gone:
			err = h.err
		case <-ctx.Done():
			err = fault.Script(CodeFailed, "fire events", "the event bus does not answer")
		}
		if left = events[min(int(h.fired.Load()-before), len(events)):]; len(left) == 0 {
			return nil, nil
		} else if err != nil {
			return left, err
		}
	}
}

func (h *herald) stop() {
	if h != nil {
		h.dismiss()
		<-h.gone
	}
}

func (m *shellMaster) Close() error {
	m.herald.Swap(nil).stop()
	return m.link.Close()
}
