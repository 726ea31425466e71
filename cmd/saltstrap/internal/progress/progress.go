// Package progress shows what hosts are doing: redrawn in place on a terminal,
// and as plain lines elsewhere.
package progress

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/internal/text"
	"saltstrap/provision"
)

const (
	redrawEvery = 200 * time.Millisecond
	// Without a terminal, a slow phase reports this often, so that it does not look hung.
	remindEvery = 30 * time.Second
	maxRows     = 14
	minRows     = 4
)

// Screen is the part of a console that progress needs.
type Screen interface {
	Say(text string)
	SetFooter(lines []string)
	Rows() int
}

// Phase is a stretch of work on some hosts.
type Phase struct {
	// Title is a few words such as "Looking at", which the number of hosts follows.
	Title string
	IDs   []string
	// Brief keeps each host's steps out of plain output.
	Brief bool
}

// Tracker follows one phase. Its methods may be called from many goroutines.
type Tracker struct {
	screen Screen
	style  console.Style
	phase  Phase
	live   bool
	began  time.Time
	stop   chan struct{}
	ticker sync.WaitGroup

	mu    sync.Mutex
	hosts []*host
	byID  map[string]*host
}

type host struct {
	id, doing    string
	result       provision.Result
	began, ended time.Time
}

func (h *host) running() bool { return h.doing != "" }

func (h *host) elapsed(now time.Time) time.Duration {
	switch {
	case h.began.IsZero():
		return 0
	case h.running():
		return now.Sub(h.began)
	}
	return h.ended.Sub(h.began)
}

// Start begins to show a phase, until Stop.
func Start(screen Screen, style console.Style, phase Phase) *Tracker {
	t := &Tracker{
		screen: screen, style: style, phase: phase, live: screen.Rows() > minRows,
		began: time.Now(), stop: make(chan struct{}), byID: map[string]*host{},
	}
	for _, id := range phase.IDs {
		t.add(id)
	}
	if t.live {
		t.every(redrawEvery, func() { screen.SetFooter(t.frame(min(screen.Rows()-1, maxRows), style)) })
	} else {
		screen.Say(t.title())
		t.every(remindEvery, func() { screen.Say(strings.Join(t.frame(minRows, false), "\n")) })
	}
	return t
}

// Stop takes the live display away.
func (t *Tracker) Stop() {
	close(t.stop)
	t.ticker.Wait()
	if t.live {
		t.screen.SetFooter(nil)
	}
}

// Observe takes in one event.
func (t *Tracker) Observe(event provision.Event) {
	if line := t.record(event); line != "" && !t.live && !t.phase.Brief {
		t.screen.Say(line)
	}
}

// record returns a line for the log unless the event repeats the last one.
func (t *Tracker) record(event provision.Event) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	h, doing, now := t.byID[event.ID], text.Printable(event.Doing), time.Now()
	if h == nil {
		if doing == "" {
			return ""
		}
		h = t.add(event.ID)
	}
	if h.began.IsZero() {
		h.began = now
	}
	switch {
	case doing == "":
		h.doing, h.result, h.ended = "", event.Result, now
		return fmt.Sprintf("%s: %s (%s)", h.id, h.result, clock(h.elapsed(now)))
	case doing != h.doing:
		h.doing, h.result = doing, ""
		return h.id + ": " + doing
	}
	return ""
}

func (t *Tracker) add(id string) *host {
	h := &host{id: text.Printable(id)}
	t.hosts, t.byID[id] = append(t.hosts, h), h
	return h
}

func (t *Tracker) every(period time.Duration, show func()) {
	t.ticker.Go(func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				show()
			case <-t.stop:
				return
			}
		}
	})
}

func (t *Tracker) title() string { return t.phase.Title + " " + console.Count(len(t.hosts), "host") }

func clock(d time.Duration) string { return d.Round(time.Second).String() }
