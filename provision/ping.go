package provision

import (
	"context"
	"time"

	"saltstrap/internal/master"
)

const (
	// patienceBeforeRestart covers the 10 s that a pending minion sleeps between sign-ins.
	patienceBeforeRestart = 15 * time.Second
	// pauseBetweenPings keeps a master that fails at once from being hammered.
	pauseBetweenPings = 500 * time.Millisecond
)

// effort is how long to keep pinging, and how many pings must at least go unanswered.
type effort struct {
	patience time.Duration
	silences int
}

// witnessed is the outcome of pinging from one group of machines.
type witnessed struct {
	// by is the machine that got an answer, or empty.
	by string
	// err is set when no machine could send its last ping, so silence proves nothing.
	err error
}

// awaitAnswers pings from every group until one of its machines gets an answer or
// patience runs out, and returns the groups that got none. Every machine must
// accept the key that the minion holds.
func (r *Run) awaitAnswers(ctx context.Context, id string, groups [][]string, patience time.Duration) (silent [][]string, err error) {
	limit := effort{patience: patience}
	if patience >= patienceBeforeRestart {
		limit.silences = master.SilencesForProof
	}
	outcomes := inParallel(groups, func(group []string) witnessed { return r.awaitGroup(ctx, id, group, limit) })
	for i, outcome := range outcomes {
		if outcome.by == "" {
			silent = append(silent, groups[i])
		}
		if outcome.err != nil {
			err = outcome.err
		}
	}
	return silent, err
}

func (r *Run) awaitGroup(ctx context.Context, id string, group []string, limit effort) witnessed {
	deadline := time.Now().Add(limit.patience)
	racing, enough := context.WithCancel(ctx)
	defer enough()
	outcomes := inParallel(group, func(name string) witnessed {
		for silences := 0; ; {
			retry := time.Now().Add(pauseBetweenPings)
			answered, err := r.masters.get(name).Ping(racing, id)
			if answered {
				enough()
				return witnessed{by: name}
			}
			if err == nil {
				silences++
			}
			over := !time.Now().Before(deadline) && (err != nil || silences >= limit.silences)
			if over || sleep(racing, time.Until(retry)) != nil {
				return witnessed{err: masterError(name, err)}
			}
		}
	})
	var result witnessed
	for i, outcome := range outcomes {
		if outcome.by != "" {
			return outcome
		}
		if i == 0 || outcome.err == nil {
			result = outcome
		}
	}
	if ctx.Err() != nil {
		result.err = ctx.Err()
	}
	return result
}
