// Package plan decides what to do to one host and its masters. It does no I/O:
// facts go in and steps come out, so the plan that is shown is the one that runs.
package plan

import (
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
	"saltstrap/mapfile"
)

// Want is what the operator asked for.
type Want struct {
	Host mapfile.Host
	// SuppliedKey is the public half of the host's priv_key, if it has one.
	SuppliedKey pki.PublicKey
	// With neither Rekey nor Destroy, the goal is apply.
	Rekey, Destroy                  bool
	Repair, Force, Purge, AllowDown bool
	OlderThan                       time.Duration
	Now                             time.Time
}

// Seen is what was observed.
type Seen struct {
	// Host is nil when the host did not answer, which only a destroy can work with.
	Host *model.HostFacts
	// Install is the package work that the host needs, or Uninstallable why it cannot be done.
	Install       model.PackageChange
	Uninstallable error
	// Silent is set when a minion that seemed in order did not answer a ping.
	Silent bool

	// Masters has one element for each machine behind the host's master addresses.
	Masters []Master
	// Former is the same for the addresses of FormerMasters that the operator names.
	Former []Master
	// SuppliedKeyUser is another id for which a master accepts the host's priv_key.
	SuppliedKeyUser string
	// Record is nil without a registry.
	Record *registry.Record
}

// Master is one master machine as it concerns one host.
type Master struct {
	// Address is the minion.master entry. Name differs from it only behind a VIP.
	Address, Name string
	// Down is why the machine could not be read. The rest is then unset.
	Down  error
	Info  model.MasterFacts
	Entry pki.Entry
	// SharedWith is another id for which this machine accepts the host's key.
	SharedWith string
}

// Plan is the work for one host.
type Plan struct {
	Steps []Step
	Notes []string
	// Skip means that the run does not apply to this host. Notes says why.
	Skip bool

	// Enrols is set for a host that is becoming this minion.
	Enrols bool
	// Found is the key that the host had when planned. Key is the one that it keeps,
	// and is empty when a step makes a new one.
	Found, Key pki.PublicKey
	Setup      model.Setup
	Start      model.Start
	// Witnesses proves success: in each group of machines, one must get an answer.
	Witnesses [][]string
	Endpoints []model.Endpoint
	// InstallAlongside lets later steps run during the install. A minion in use is
	// upgraded first instead, so that a failure can still be undone.
	InstallAlongside bool

	// Journal is what to write before the first step.
	Journal model.Journal
	// Masters and Behind are the journal's fields once the minion has answered.
	Masters, Behind []string
	// Undo is nil when a failure must leave the work for the next run to finish.
	Undo *Undo
}

// Undo puts a host back, provided that no step has changed a key yet.
type Undo struct {
	Journal model.Journal
	// Start is set when the minion was running and can safely run again.
	Start bool
}

// For plans one host. The error is a refusal: nothing may be done.
func For(want Want, seen Seen) (Plan, error) {
	if want.Destroy {
		return planDestroy(want, seen)
	}
	return planApply(want, seen)
}

// Has reports whether the plan has a step with any of these actions.
func (p Plan) Has(actions ...Action) bool {
	return slices.ContainsFunc(p.Steps, func(step Step) bool { return slices.Contains(actions, step.Action) })
}

func (p *Plan) add(action Action, summary string) *Step {
	p.Steps = append(p.Steps, Step{Action: action, Summary: summary})
	return &p.Steps[len(p.Steps)-1]
}

func where(masters []Master, keep func(Master) bool) []Master {
	return slices.DeleteFunc(slices.Clone(masters), func(m Master) bool { return !keep(m) })
}

func names(masters []Master) []string {
	var all []string
	for _, m := range masters {
		all = append(all, m.Name)
	}
	return all
}

func without(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(unwanted, item) })
}

func union(a, b []string) []string { return slices.Concat(a, without(b, a)) }
