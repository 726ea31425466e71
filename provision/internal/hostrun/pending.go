package hostrun

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/wait"
	"saltstrap/provision/internal/plan"
)

const pauseBetweenReads = 500 * time.Millisecond

// gatherPings ends a host's first look. A host with a master behind salt-api then waits for
// all the others, so that one request pings them all.
func (s *Shared) gatherPings(facts plan.Facts) {
	s.looking.Done()
	if slices.ContainsFunc(facts.Masters, func(m plan.Master) bool { return m.Info.BatchesPings() }) {
		s.looking.Wait()
	}
}

func (x *execution) acceptPending(ctx context.Context, do op.AcceptPending) error {
	deadline, nextLook := time.Now().Add(x.run.PingTimeout), time.Now().Add(patienceBeforeRestart)
	for waiting := do.Masters; ; {
		var err error
		if waiting, err = x.acceptOffered(ctx, do.Key, waiting); len(waiting) == 0 || err != nil {
			return err
		}
		if late := time.Now().After(deadline); late || time.Now().After(nextLook) {
			nextLook = time.Now().Add(patienceBeforeRestart)
			diagnosis, err := x.machine.Diagnose(ctx, do.Endpoints)
			if err != nil {
				return err
			}
			silence := plan.Silence{Groups: slices.Collect(slices.Chunk(waiting, 1)), Diagnosis: diagnosis}
			if x.run.AwaitsSleepers && silence.MaySleep() > 0 {
				deadline = time.Now().Add(silence.MaySleep() + x.run.PingTimeout)
			} else if late || !diagnosis.Running {
				return silence.Cause(x.facts)
			}
		}
		if err := wait.Sleep(ctx, pauseBetweenReads); err != nil {
			return err
		}
	}
}

// acceptOffered accepts the key wherever it is pending, and returns the machines that have yet to see it.
func (x *execution) acceptOffered(ctx context.Context, key pki.PublicKey, names []string) (waiting []string, err error) {
	for _, name := range names {
		entry, err := x.run.Masters.Read(ctx, name, x.ID())
		switch {
		case err != nil || entry.Trusted() == key:
		case entry.Rejected != "":
			err = fault.New(fault.Rejected, "master %s has rejected this id", name).WithHint("look at autoreject_file and the reactors there")
		case entry.Accepted != "" || entry.Pending != "" && entry.Pending != key:
			err = fault.New(fault.OtherKeyPending, "another machine got to master %s first, with the key %s for this id",
				name, cmp.Or(entry.Accepted, entry.Pending).Fingerprint()).
				WithHint("find that machine and stop its minion, then run again")
		case entry.Pending == key:
			err = x.write(ctx, op.Expected{name: entry}, pki.Entry{Accepted: key}, nil)
		default:
			waiting = append(waiting, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return waiting, nil
}
