package rootshell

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
	"saltstrap/internal/master"
)

const (
	clientTask = "run Salt's Python client"
	// clientLife bounds the output that one client piles up. An idle one ends much sooner, by itself.
	clientLife = time.Hour
	// clientIdle is somewhat less than that takes, so that no request meets a client as it ends.
	clientIdle = 80 * time.Second
	// loadPatience is how long a ping is kept back for a client that is starting.
	loadPatience = 2 * time.Second
)

// errClientFailed stops a client whose stderr says what is wrong.
var errClientFailed = errors.New("the client failed")

// A saltClient is client.py running on the master and reading a named pipe. Python takes
// half a second to load Salt, so one start serves a run's events and pings.
type saltClient struct {
	master *machine
	pipe   string
	cancel context.CancelCauseFunc

	// listening is closed once the pipe takes requests, and loaded once Salt is loaded.
	listening, loaded chan struct{}
	// writing keeps two long requests from mixing in the pipe.
	writing sync.Mutex

	mu       sync.Mutex
	ready    time.Time
	asked    time.Time
	requests int
	waiting  map[string]func(answer string)

	// err and ended are set before gone is closed.
	err   error
	ended time.Time
	gone  chan struct{}
}

// clientSlot holds a master's saltClient, once one has been needed.
type clientSlot struct {
	mu      sync.Mutex
	current *saltClient
	// marks shares the jobs of ReadMarks, which only a client can publish.
	marks *pinger
	// worked is set once a client has published a ping, and unusable if the first one could not.
	worked, unusable atomic.Bool
}

// client returns the running client, or starts one.
func (m *machine) client(ctx context.Context) *saltClient {
	m.clients.mu.Lock()
	defer m.clients.mu.Unlock()
	if c := m.clients.current; c != nil && c.isIdle() {
		c.stop(errClosed)
	}
	if c := m.clients.current; c == nil || c.isSpent() {
		m.clients.current = m.startClient(context.WithoutCancel(ctx))
	}
	return m.clients.current
}

func (c *saltClient) isIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.waiting) == 0 && time.Since(c.asked) > clientIdle
}

// isSpent is false for a client that has just failed to load Salt, until a request has learnt of that.
func (c *saltClient) isSpent() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isClosed(c.gone) {
		return false
	}
	return isClosed(c.loaded) || c.requests > 0 || !fault.Is(c.err, fault.MasterFailed) || time.Since(c.ended) > loadPatience
}

// awaitClient lets the pings that come while Salt is being loaded share the first job.
func (m *machine) awaitClient(ctx context.Context) {
	if m.clients.unusable.Load() {
		return
	}
	c := m.client(ctx)
	select {
	case <-c.loaded:
	case <-c.gone:
	case <-time.After(loadPatience):
	}
}

func (m *machine) Close() error {
	m.Wait()
	m.stopClient()
	return m.link.Close()
}

func (m *machine) stopClient() {
	m.clients.mu.Lock()
	defer m.clients.mu.Unlock()
	if c := m.clients.current; c != nil {
		c.stop(errClosed)
	}
}

func (m *machine) startClient(ctx context.Context) *saltClient {
	c := &saltClient{
		master: m, pipe: "/run/saltstrap-client-" + rand.Text(), asked: time.Now(),
		listening: make(chan struct{}), loaded: make(chan struct{}),
		waiting: map[string]func(string){}, gone: make(chan struct{}),
	}
	ctx, c.cancel = context.WithCancelCause(ctx)
	cmd := m.command(clientTask, script("client.sh"), map[string]string{"program": script("client.py"), "pipe": c.pipe})
	cmd.Timeout, cmd.KillOnCancel, cmd.OnLine = clientLife, true, c.onLine
	cmd.Interrupt = make(chan struct{}) // Only the end of the shell interrupts it.
	go func() {
		defer close(c.gone)
		result, err := m.runOnce(ctx, cmd)
		// A connection that was broken already has carried no request.
		if fault.Is(err, fault.ConnectionLost) && !isClosed(c.listening) {
			result, err = m.runOnce(ctx, cmd)
		}
		c.ended = time.Now()
		switch cause := context.Cause(ctx); {
		case cause != nil && !errors.Is(cause, errClientFailed):
			c.err = cause
		case cause == nil && err != nil:
			c.err = err
		case strings.HasSuffix(result.Stdout, "stopped=yes\n"):
			c.err = master.ErrStopped
		default:
			c.err = fault.Script(fault.MasterFailed, clientTask, result.ErrTail(5))
		}
	}()
	return c
}

func (c *saltClient) onLine(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch number, answer, _ := strings.Cut(line, " "); {
	case c.waiting[number] != nil:
		c.waiting[number](answer)
	case line == "ready" && !isClosed(c.loaded):
		c.ready = time.Now()
		close(c.loaded)
	case line == "listening" && !isClosed(c.listening):
		close(c.listening)
	}
}

// ask makes a request, and passes its answers to onAnswer until that wants no more or
// ctx ends. onAnswer runs under c.mu. Any other error leaves the client stopped.
func (c *saltClient) ask(ctx context.Context, verb, text string, onAnswer func(answer string) (more bool)) error {
	answered := make(chan struct{})
	c.mu.Lock()
	c.requests, c.asked = c.requests+1, time.Now()
	number := strconv.Itoa(c.requests)
	c.waiting[number] = func(answer string) {
		if !onAnswer(answer) {
			delete(c.waiting, number)
			close(answered)
		}
	}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, number)
	}()

	refused := make(chan error, 1)
	go func() {
		if err := c.send(context.WithoutCancel(ctx), number+" "+verb+" "+text+"\n"); err != nil {
			refused <- err
		}
	}()
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case err := <-refused:
		c.stop(err)
		return err
	case <-c.gone:
		if isClosed(answered) {
			return nil
		}
		return c.err
	}
}

// send writes a whole request into the pipe, unless the client ends first.
func (c *saltClient) send(ctx context.Context, request string) error {
	select {
	case <-c.listening:
	case <-c.gone:
		return c.err
	}
	// A pipe that has lost its reader would keep the writer waiting.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-c.gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	c.writing.Lock()
	defer c.writing.Unlock()
	cmd := c.master.command("pass on a request", script("request.sh"), map[string]string{"pipe": c.pipe})
	cmd.Stdin, cmd.KillOnCancel = []byte(request), true
	switch result, err := c.master.runOnce(ctx, cmd); {
	case strings.HasPrefix(result.Stdout, "stopped=yes"):
		return master.ErrStopped
	case ctx.Err() == nil && (err != nil || result.Status == 0):
		return err
	}
	c.stop(errClientFailed)
	return c.err
}

// stop ends the client, and fails its open requests with the cause.
func (c *saltClient) stop(cause error) {
	c.cancel(cause)
	<-c.gone
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
