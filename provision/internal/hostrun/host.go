// Package hostrun takes one host through a run: Survey observes and plans, and
// Execute locks the host, plans again and does each step.
package hostrun

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"saltstrap/internal/master/pool"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/provision/internal/plan"
)

// Machine is a bootstrap.Host, which documents these methods, and its connection.
type Machine interface {
	Inspect(ctx context.Context) (model.HostFacts, error)
	Lock(ctx context.Context, holder string) (model.HostFacts, error)
	Do(ctx context.Context, do op.OnHost) error
	Diagnose(ctx context.Context, masters []model.Endpoint) (model.Diagnosis, error)
	Resolve(ctx context.Context, names []string) (map[string][]string, error)
	MakeKey(ctx context.Context, do op.MakeKey) (pki.PublicKey, error)
	JobNotes() []string
	Connection
}

// Connection is the login to a Machine.
type Connection interface {
	Endpoint() (host string, port int, user string)
	Notes() []string
	// CheckLock fails unless the login holds the host's lock now.
	CheckLock(ctx context.Context) error
	Close() error
}

// World is what a host's run needs from outside the process, besides masters and registry.
type World interface {
	// Dial keeps trying a host that does not answer for as long as wait.
	Dial(ctx context.Context, want model.Host, wait time.Duration) (Machine, error)
	// GenerateKey makes a pair for the masters. Hosts make their own.
	GenerateKey(bits int) (pki.Pair, error)
	Wake(ctx context.Context, mac string) error
}

// Shared is what the hosts of a run have in common.
type Shared struct {
	World   World
	Masters *pool.Pool
	// Named holds the masters that the operator's files or flags mention. One that
	// only a host's own configuration mentions is never contacted.
	Named map[string]bool
	// Claimed reports whether the operator's files name an id, as a host's or as somebody else's.
	Claimed func(id string) bool
	// Registry and Packages may be nil.
	Registry registry.Store
	Packages *model.PackageDirectory
	// ForReview is set when somebody reviews the plan, or has, which makes it worth reading the masters' histories.
	ForReview bool
	// Saving is nil unless the plan is to be saved.
	Saving *Saving

	// HasPasswords is set when the operator gave a password for the hosts whose files have none.
	HasPasswords bool

	Wait, PingTimeout time.Duration
	// AwaitsSleepers adds a minion's random_startup_delay to PingTimeout.
	AwaitsSleepers bool
	// Progress is told what a host is doing, and at the end of each phase its result.
	Progress func(id, doing string, result model.Result)

	// Working bounds the hosts at work.
	Working parallel.Slots
	// keptOpen bounds the idle connections.
	keptOpen  parallel.Slots
	keepsNone bool
	// looking counts the hosts that Survey has yet to look at.
	looking sync.WaitGroup
	began   time.Time
}

// maxKeptOpen bounds the connections that wait between Survey and Execute. Hosts
// beyond it log in a second time, which keeps a big fleet's memory flat.
const maxKeptOpen = 500

// hugeRun is the number of hosts from which none is kept. That would spare few logins, and cost a fifth of the run's memory.
const hugeRun = 10 * maxKeptOpen

// Limit sets the bounds. Call it before the first host is made.
func (s *Shared) Limit(hostsAtOnce int) {
	s.began = time.Now()
	s.Working, s.keptOpen = make(parallel.Slots, hostsAtOnce), make(parallel.Slots, maxKeptOpen)
}

// Outcome is what a phase found or did.
type Outcome struct {
	Result model.Result
	// Steps are planned or done, and Left planned but not done.
	Steps, Left []plan.Line
	Err         error
	Notes       []string
	Status      *plan.HostStatus
	// Disrupted is set when a minion that was running has been left silent, or a change to it was taken back.
	Disrupted bool
}

// Host is one host's way through a run. Use it from one goroutine at a time.
type Host struct {
	Want plan.Want
	// StatusOnly judges the host's health instead of planning.
	StatusOnly bool
	// Absent means that the run goes on without the host.
	Absent bool
	// FailedBefore makes First hold even if the host is refused, and so has no plan.
	FailedBefore bool
	// SavedAdoption is set when a saved plan has the masters log the host's key, with no look at the host.
	SavedAdoption *plan.Saved
	// Quiet keeps a host that is not among the selected ones out of the progress.
	Quiet bool
	// Revisited keeps an outcome out of the progress, since another Execute or Skip follows.
	Revisited bool

	Outcome
	// Port and User are those of the login, once there has been one.
	Port int
	User string
	// Took is the time spent on the host, less its waits for a turn.
	Took time.Duration
	// Saved is the plan as a file is to hold it, in a run that is Saving.
	Saved *plan.Saved

	run     *Shared
	machine Machine
	// kept and working say which slots the host holds.
	kept, working bool
	// surveyed is the plan that the operator gets to confirm.
	surveyed plan.Shown
	// silentPID is the minion process that did not answer during the survey.
	silentPID int
	// notes outlast a plan's own.
	notes []string
}

// Host starts on one host.
func (s *Shared) Host(want plan.Want) *Host { return &Host{Want: want, run: s} }

// ID is the minion's.
func (h *Host) ID() string { return h.Want.Host.ID }

// First reports whether the surveyed change has failed on this host before.
func (h *Host) First() bool { return h.surveyed.First || h.FailedBefore }

// Note adds to the notes of this phase and the later ones.
func (h *Host) Note(note string) {
	h.notes, h.Notes = append(h.notes, note), append(h.Notes, note)
}

// Doing reports progress.
func (h *Host) Doing(what string) {
	if !h.Quiet {
		h.run.Progress(h.ID(), what, "")
	}
}

func (h *Host) timePhase() (stop func()) {
	began := time.Now()
	return func() { h.Took += time.Since(began) }
}

// conclude ends a phase. An error makes the result Failed, unless it is the interruption.
func (h *Host) conclude(ctx context.Context, outcome Outcome) {
	outcome.Notes = slices.Concat(h.notes, outcome.Notes)
	if ctx.Err() != nil && errors.Is(outcome.Err, ctx.Err()) {
		outcome.Result, outcome.Err, outcome.Notes = model.Skipped, nil, append(outcome.Notes, "the run was interrupted")
	} else if outcome.Err != nil {
		outcome.Result = model.Failed
	}
	if h.Outcome = outcome; !h.Quiet && !h.Revisited {
		h.run.Progress(h.ID(), "", outcome.Result)
	}
}

// Skip ends a surveyed host's run before it has changed anything, with an error or a reason.
func (h *Host) Skip(ctx context.Context, err error, reason ...string) {
	h.Disconnect()
	h.conclude(ctx, Outcome{Result: model.Skipped, Left: h.surveyed.Lines, Err: err, Notes: slices.Concat(h.surveyed.Notes, reason)})
}
