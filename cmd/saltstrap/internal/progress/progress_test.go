package progress

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"saltstrap/provision"
)

type screen struct {
	rows int

	mu           sync.Mutex
	said, footer []string
}

func (s *screen) Rows() int { return s.rows }

func (s *screen) Say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.said = append(s.said, text)
}

func (s *screen) SetFooter(lines []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.footer = lines
}

func (s *screen) expect(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(append(s.said, s.footer...), "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func start(rows, hosts int) (*screen, *Tracker) {
	s, phase := &screen{rows: rows}, Phase{Title: "Applying to"}
	for i := range hosts {
		phase.IDs = append(phase.IDs, fmt.Sprint("web", i))
	}
	return s, Start(s, false, phase)
}

func TestFewHostsGetALineEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tracker := start(24, 3)
		tracker.Observe(provision.Event{ID: "web0", Doing: "installing"})
		tracker.Observe(provision.Event{ID: "web1", Doing: "installing\x1b[2J"})
		time.Sleep(2100 * time.Millisecond)
		tracker.Observe(provision.Event{ID: "web0", Result: provision.Changed})
		time.Sleep(3 * time.Second)
		s.expect(t, `Applying to 3 hosts: 1 done, 1 running, 1 waiting (5s)
  web0     2s  changed
  web1     5s  installing\x1b[2J
  web2         waiting`)
		tracker.Stop()
		s.expect(t, "")
	})
}

func TestManyHostsAreCountedByStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tracker := start(24, 500)
		defer tracker.Stop()
		tracker.Observe(provision.Event{ID: "web499", Doing: "waiting for apt's lock"})
		time.Sleep(time.Minute)
		for i := range 100 {
			event := provision.Event{ID: fmt.Sprint("web", i), Doing: "installing"}
			if i%10 == 0 {
				event.Doing, event.Result = "", provision.Failed
			}
			tracker.Observe(event)
		}
		time.Sleep(time.Second)
		s.expect(t, `Applying to 500 hosts: 10 done, 91 running, 399 waiting (1m1s)
  10 failed: web0, web10 and 8 more
     1 waiting for apt's lock (longest: web499, 1m1s)
    90 installing (longest: web1, 1s)`)
		for height := range maxRows {
			if lines := tracker.frame(height, false); len(lines) > height {
				t.Errorf("%d lines in a height of %d", len(lines), height)
			}
		}
	})
}

func TestLogGetsPlainLinesAndReminders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tracker := start(0, 1)
		tracker.Observe(provision.Event{ID: "untouched", Result: provision.Unchanged})
		tracker.Observe(provision.Event{ID: "web0", Doing: "installing"})
		tracker.Observe(provision.Event{ID: "web0", Doing: "installing"})
		time.Sleep(40 * time.Second)
		tracker.Observe(provision.Event{ID: "web0", Result: provision.Changed})
		tracker.Stop()
		s.expect(t, `Applying to 1 host
web0: installing
Applying to 1 host: 0 done, 1 running, 0 waiting (30s)
  web0    30s  installing
web0: changed (40s)`)
	})
}
