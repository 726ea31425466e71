package master

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"saltstrap/internal/fault"
)

const (
	heraldName = "run Salt's Python client"
	// heraldLife bounds what one herald can gather. An idle one ends much sooner, by itself.
	heraldLife = time.Hour
)

// errHeraldFailed stops a herald whose own last words say what is wrong.
var errHeraldFailed = errors.New("the herald failed")

// A herald is herald.py running on the master and reading a named pipe. Python takes
// half a second to load Salt, so one start serves a run's events and pings.
type herald struct {
	master  *shellMaster
	pipe    string
	dismiss context.CancelCauseFunc

	listening chan struct{}
	// handing keeps two long requests from mixing in the pipe.
	handing sync.Mutex

	mu       sync.Mutex
	ready    time.Time
	requests int
	askers   map[string]func(answer string)

	// err is set before gone is closed.
	err  error
	gone chan struct{}
}

// heraldPost holds a master's herald, once one has been needed.
type heraldPost struct {
	mu      sync.Mutex
	current *herald
	// proved is set once a herald has published a ping, and useless if the first one could not.
	proved, useless atomic.Bool
}

// herald returns the running herald, or starts one.
func (m *shellMaster) herald(ctx context.Context) *herald {
	m.post.mu.Lock()
	defer m.post.mu.Unlock()
	if h := m.post.current; h == nil || isClosed(h.gone) {
		m.post.current = m.startHerald(context.WithoutCancel(ctx))
	}
	return m.post.current
}

func (m *shellMaster) Close() error {
	m.post.mu.Lock()
	defer m.post.mu.Unlock()
	if h := m.post.current; h != nil {
		h.stop(errClosed)
	}
	return m.link.Close()
}

func (m *shellMaster) startHerald(ctx context.Context) *herald {
	h := &herald{
		master: m, pipe: "/run/saltstrap-herald-" + rand.Text(),
		listening: make(chan struct{}), askers: map[string]func(string){}, gone: make(chan struct{}),
	}
	ctx, h.dismiss = context.WithCancelCause(ctx)
	cmd := m.command(heraldName, "herald.sh", map[string]string{"program": script("herald.py"), "pipe": h.pipe})
	cmd.Timeout, cmd.KillOnCancel, cmd.OnLine = heraldLife, true, h.hear
	go func() {
		defer close(h.gone)
		result, err := m.runOnce(ctx, cmd)
		switch cause := context.Cause(ctx); {
		case cause != nil && !errors.Is(cause, errHeraldFailed):
			h.err = cause
		case cause == nil && err != nil:
			h.err = err
		default:
			h.err = fault.Script(fault.MasterFailed, heraldName, result.ErrTail(5))
		}
	}()
	return h
}

func (h *herald) hear(line string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch number, answer, _ := strings.Cut(line, " "); {
	case h.askers[number] != nil:
		h.askers[number](answer)
	case line == "ready":
		h.ready = time.Now()
	case line == "listening" && !isClosed(h.listening):
		close(h.listening)
	}
}

// ask makes a request, and passes its answers to hear until that wants no more or
// ctx ends. hear runs under h.mu. Any other error leaves the herald stopped.
func (h *herald) ask(ctx context.Context, verb, text string, hear func(answer string) (more bool)) error {
	satisfied := make(chan struct{})
	h.mu.Lock()
	h.requests++
	number := strconv.Itoa(h.requests)
	h.askers[number] = func(answer string) {
		if !hear(answer) {
			delete(h.askers, number)
			close(satisfied)
		}
	}
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.askers, number)
	}()

	refused := make(chan error, 1)
	go func() {
		if err := h.handOver(context.WithoutCancel(ctx), number+" "+verb+" "+text+"\n"); err != nil {
			refused <- err
		}
	}()
	select {
	case <-satisfied:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case err := <-refused:
		h.stop(err)
		return err
	case <-h.gone:
		if isClosed(satisfied) {
			return nil
		}
		return h.err
	}
}

// handOver writes a whole request into the pipe, unless the herald ends first.
func (h *herald) handOver(ctx context.Context, request string) error {
	select {
	case <-h.listening:
	case <-h.gone:
		return h.err
	}
	// A pipe that has lost its reader would keep the writer waiting.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-h.gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	h.handing.Lock()
	defer h.handing.Unlock()
	cmd := h.master.command("pass on a request", "hand-over.sh", map[string]string{"pipe": h.pipe})
	cmd.Script, cmd.Stdin, cmd.KillOnCancel = script("common.sh")+cmd.Script, []byte(request), true
	switch result, err := h.master.runOnce(ctx, cmd); {
	case strings.HasPrefix(result.Stdout, "stopped=yes"):
		return ErrStopped
	case ctx.Err() == nil && (err != nil || result.Status == 0):
		return err
	}
	h.stop(errHeraldFailed)
	return h.err
}

// stop gives those who still wait for the herald the cause.
func (h *herald) stop(cause error) {
	h.dismiss(cause)
	<-h.gone
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
