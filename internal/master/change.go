package master

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Change replaces one id's entry, if it is still From.
type Change struct {
	ID       string
	From, To pki.Entry
	// By is for the master's history and events.
	By model.Actor `json:",omitzero"`
	// Cause is why the accepted key goes, if it does. Empty means model.Revoked.
	Cause model.Cause `json:",omitzero"`
	// Made is when the key to accept was made, if that is known. Its file is backdated, so that a copy makes no key younger.
	Made time.Time `json:",omitzero"`
	// Final means that the id is being retired, so no other key is about to follow.
	Final bool `json:",omitzero"`
	// Guard, if set, is asked just before each attempt, and its error calls the change off.
	// Only a change that has one is sent again after a lost connection.
	Guard func(context.Context) error `json:"-"`
}

// Accepts reports whether the change has the master accept a key that it did not.
func (c Change) Accepts() bool { return c.To.Accepted != "" && c.To.Accepted != c.From.Accepted }

func (c Change) cause() model.Cause { return cmp.Or(c.Cause, model.Revoked) }

// Admit returns, for each change of a batch that is about to be sent, why it must be left out.
func Admit(ctx context.Context, changes []Change) []error {
	errs, seen := make([]error, len(changes)), map[string]bool{}
	var guards sync.WaitGroup
	for i, change := range changes {
		switch {
		case !pki.SafeID(change.ID):
			errs[i] = fault.New(fault.UnsafeID, "the id %q is not safe to use as a file name", change.ID).
				WithHint("handle it with salt-key on the master")
		case seen[change.ID]:
			// A batch is compared with the master as it is before any of it lands.
			errs[i] = ErrChanged(change.ID)
		case change.Guard != nil:
			guards.Go(func() { errs[i] = change.Guard(ctx) })
		}
		seen[change.ID] = true
	}
	guards.Wait()
	return errs
}

// ErrNoPreseed is the outcome of a change that MasterFacts.AcceptsOnlyPending rules out.
var ErrNoPreseed = fault.New(fault.NoPreseed, "salt-api can accept or reject only a key that a minion has offered").
	WithHint("let apply start the minion and accept its key, or reach this master over SSH")

// ErrUnverified is wrapped by the outcome of an accept that may have hit another machine's key.
var ErrUnverified = errors.New("the accepted key could not be compared with ours, so another machine's may be accepted there")

// ErrChanged is the outcome of a change whose From no longer holds.
func ErrChanged(id string) error {
	return fault.New(fault.MasterChanged, "the key files of %s changed since they were read", id).
		WithHint("run again to plan from the present state")
}

// ErrCloned is the outcome of a change that would accept one key under two ids.
func ErrCloned(id, holder string) error {
	return fault.New(fault.ClonedKey, "the key of %s is already accepted for %s", id, holder).
		WithHint("the host was probably cloned; give it a key of its own with: saltstrap rekey %s", id)
}
