package rootshell

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// answering publishes at once with the given lag, and every minion answers after the delay.
func answering(lag, delay time.Duration, seen func(job)) *pinger {
	return newPinger(func(ctx context.Context, j job) error {
		seen(j)
		j.published(lag)
		select {
		case <-time.After(delay):
			for _, id := range j.ids {
				j.answered(id, json.RawMessage("true"))
			}
		case <-ctx.Done():
		}
		return ctx.Err()
	})
}

// inBubble runs on a fake clock, and lets the pinger come to rest.
func inBubble(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		test(t)
		time.Sleep(2 * maxWindow)
	})
}

func TestSlowAnswerIsHeardOnceTheWindowHasGrown(t *testing.T) {
	for _, c := range []struct {
		lag, delay time.Duration
		pings      int
	}{
		{0, time.Second, 1},
		{0, 2 * time.Second, 2},
		{0, 10 * time.Second, 4},
		{20 * time.Second, 19 * time.Second, 1},
	} {
		inBubble(t, func(t *testing.T) {
			p, pings := answering(c.lag, c.delay, func(job) {}), 0
			for answered := false; !answered && pings < 10; pings++ {
				var err error
				if answered, err = p.ping(t.Context(), "web"); err != nil {
					t.Fatal(err)
				}
			}
			if pings != c.pings {
				t.Errorf("with a lag of %s, an answer after %s took %d pings, want %d", c.lag, c.delay, pings, c.pings)
			}
		})
	}
}

func TestBigFleetSharesFewJobs(t *testing.T) {
	const hosts = 5000
	for apart, most := range map[time.Duration]int{0: hosts / maxTargets, 20 * time.Millisecond: 215} {
		inBubble(t, func(t *testing.T) {
			var sizes []int
			p := answering(0, 100*time.Millisecond, func(j job) { sizes = append(sizes, len(j.ids)) })
			var pings sync.WaitGroup
			for i := range hosts {
				pings.Go(func() {
					time.Sleep(apart * time.Duration(i))
					if answered, err := p.ping(t.Context(), fmt.Sprint("web", i)); !answered || err != nil {
						t.Errorf("web%d: %v, %v", i, answered, err)
					}
				})
			}
			pings.Wait()
			if len(sizes) > most || slices.Max(sizes) > maxTargets {
				t.Errorf("hosts %s apart took %d jobs of up to %d", apart, len(sizes), slices.Max(sizes))
			}
		})
	}
}
