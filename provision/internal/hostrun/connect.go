package hostrun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn/sshconfig"
	"saltstrap/internal/wait"
)

const (
	// lockPatience outlasts a slow install by whoever holds the host.
	lockPatience = 15 * time.Minute
	lockPoll     = 500 * time.Millisecond
)

func (h *Host) connect(ctx context.Context, patience time.Duration) error {
	if h.machine != nil {
		return nil
	}
	h.Doing("connecting")
	opened, err := h.run.World.Dial(ctx, h.Want.Host, patience)
	if err != nil {
		return err
	}
	h.machine, h.notes = opened, append(h.notes, opened.Notes()...)
	_, h.Port, h.User = opened.Endpoint()
	return nil
}

// Disconnect ends the login, which frees the lock.
func (h *Host) Disconnect() {
	if h.machine != nil {
		_ = h.machine.Close() // Every change has been acknowledged already.
		h.machine = nil
	}
	if h.kept {
		h.run.keptOpen.Release()
		h.kept = false
	}
}

// idle gives up the host's slot, and keeps its connection if the run can afford to.
func (h *Host) idle() {
	if h.run.keepsNone {
		h.Disconnect()
	}
	if h.machine != nil && !h.kept {
		select {
		case h.run.keptOpen <- struct{}{}:
			h.kept = true
		default:
			h.Disconnect()
		}
	}
	h.working = false
	h.run.Working.Release()
}

// visit talks to the host, within the bounds on hosts at work and on connections.
func (h *Host) visit(ctx context.Context, talk func() error) error {
	if !h.working {
		if err := h.run.Working.Acquire(ctx); err != nil {
			return err
		}
		defer h.idle()
		if err := h.connect(ctx, 0); err != nil {
			return err
		}
	}
	return talk()
}

// inspect looks at the host. If that is still recovering from a dead run, a plan waits to see where it ends up.
func (h *Host) inspect(ctx context.Context) (model.HostFacts, error) {
	facts, err := h.machine.Inspect(ctx)
	if err != nil || !facts.Recovering || h.StatusOnly {
		return facts, err
	}
	if facts, err = h.lock(ctx); err != nil {
		return facts, err
	}
	h.Disconnect() // The lock must not wait for the operator to read the plan.
	return facts, h.connect(ctx, 0)
}

// Holder describes this run to others who find its lock taken.
func Holder(verb string) string {
	here, _ := os.Hostname()
	return fmt.Sprintf("%s@%s (pid %d, %s since %s)", sshconfig.Operator(), here, os.Getpid(), verb, time.Now().UTC().Format(time.RFC3339))
}

// lock waits for the host's lock, and inspects it.
func (h *Host) lock(ctx context.Context) (model.HostFacts, error) {
	holder := Holder(h.Want.Verb())
	deadline, mayRedial, waitedFor := time.Now().Add(lockPatience), h.machine != nil, ""
	for {
		if err := h.connect(ctx, 0); err != nil {
			return model.HostFacts{}, err
		}
		facts, err := h.machine.Lock(ctx, holder)
		busy, isBusy := errors.AsType[*posixsh.BusyError](err)
		switch {
		case fault.Is(err, fault.ConnectionLost) && mayRedial:
			// The connection waited while the operator read the plan.
			h.Disconnect()
			mayRedial = false
			continue
		case !isBusy:
			return facts, err
		case time.Now().After(deadline):
			return facts, fault.New(fault.HostLocked, "%s has held the host for over %s", busy.Holder, lockPatience).
				WithHint("let that run end, or end it; its lock goes with it")
		case busy.Holder != waitedFor:
			waitedFor = busy.Holder
			h.Doing("waiting for the lock held by " + waitedFor)
			h.notes = append(h.notes, "waited for the lock held by "+waitedFor)
		}
		if err := wait.Sleep(ctx, lockPoll); err != nil {
			return facts, err
		}
	}
}
