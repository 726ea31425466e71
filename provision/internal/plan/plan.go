// Package plan decides what to do to one host and its masters. It does no I/O:
// facts go in and phases come out, so the plan that is shown is the one that runs.
//
// Each verb is a list of phases, in apply.go, rekey.go and destroy.go.
package plan

import (
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// Want is what the operator asked for.
type Want struct {
	Host model.Host
	// With neither Rekey nor Destroy, the goal is apply.
	Rekey, Destroy                  bool
	Repair, Force, Purge, AllowDown bool
	// TakeOver comments out the lines of other files that would override or extend a setting.
	TakeOver bool
	// Orphan marks a Destroy of an id that was found on the masters, not named.
	Orphan    bool
	OlderThan time.Duration
	// Named is set when the operator gave this host's very name, and Reviewed when the work is that of a saved plan.
	Named, Reviewed bool
	// Trust, if set, asks for nothing but trust in the masters' new key.
	Trust *Trust
	// AllowNewer lets a minion get a newer Salt than its masters have.
	AllowNewer bool
	// Saved, if set, is a saved plan to stay within. Release is what that, or a plan to be saved, makes of a line such as 3008.
	Saved   *Saved
	Release string
}

// Verb is the command that asks for it.
func (w Want) Verb() string {
	switch {
	case w.Rekey:
		return "rekey"
	case w.Destroy:
		return "destroy"
	case w.Trust != nil:
		return RotateVerb
	}
	return "apply"
}

// Facts is what was observed.
type Facts struct {
	Now time.Time
	// RunAge is the time since the run began.
	RunAge time.Duration
	// Host is nil when the host did not answer, which only a destroy can work with.
	Host *model.HostFacts
	// Port and User are those of the login.
	Port int
	User string
	// Packages is what --packages offers, or nil.
	Packages *model.PackageDirectory
	// Silent is set when a minion that seemed in order did not answer a ping.
	Silent bool

	// Masters has one element for each machine behind the host's master addresses.
	Masters []Master
	// Former is the same for the addresses of FormerMasters that the operator names.
	Former []Master
	// TwinClaimed is set when another id that has the host's key is in the map, or unmanaged.
	TwinClaimed bool
	// Record is nil without a registry.
	Record *model.KeyRecord
	// Past is zero unless the plan depends on it.
	Past Past

	// NewKey is the host's priv_key, if the map supplies one.
	NewKey pki.Pair
	// NewKeyUser is another id for which a master accepts the host's priv_key.
	NewKeyUser string
	// NewKeyMasters is Masters as it concerns that key.
	NewKeyMasters []Master

	Findings Findings
}

// Findings are facts that only the ops of a plan can bring to light. The host is planned again
// after a phase that adds one. A finding may change later phases, but never the number of phases.
type Findings struct {
	// AdoptionFailed means that a master could not log a key that it had accepted by other means.
	AdoptionFailed bool
	// NewKey is the key that the host has made. Until then, the phases after that step are only to be shown.
	NewKey pki.PublicKey
	// AloneOn has the machines to which no other than the host's own minion answers under its id.
	AloneOn []string
	// IDAnswers is set when a CheckID that tolerates it got an answer.
	IDAnswers bool
	// AfterLeave has the host's masters and former masters as they were read after a Leave.
	AfterLeave []Master
	// FormerIDStays is set when a RevokeID failed, and is left to the next run.
	FormerIDStays bool
}

// Master is one master machine as it concerns the host.
type Master = model.MasterView

// Plan is the work for one host.
type Plan struct {
	Phases []Phase
	// Adoption stands in place of phases for a healthy host whose journal does not say so yet.
	Adoption []op.Op
	Notes    []string
	// Skip means that the run does not apply to this host. Notes says why.
	Skip bool

	// Proof is how the minion shows that it is well. With no groups, it is not to answer.
	Proof op.Prove
	// InService is set for a host that has a running minion to lose.
	InService bool
	// NeedsKey is set when the steps may give the host a new key.
	NeedsKey bool
	// Found is the key that the host had. Kept is the same, unless the steps replace it.
	Found, Kept pki.PublicKey
	// enrols is set for a host that is becoming this minion.
	enrols bool
	// First is set for a host on which this change has failed before.
	First bool
	// declared is set for an enrolled minion that gets a new key only because the map declares a change.
	declared bool
	// destroyed is when a destroy last retired the host, if that is known.
	destroyed time.Time
	// revocations names those that stand against the host's key.
	revocations []string
}

// For plans one host. The error is a refusal: nothing may be done.
func For(want Want, facts Facts) (Plan, error) {
	switch {
	case want.Saved != nil:
		return want.Saved.plan(want, facts)
	case want.Destroy:
		return planDestroy(want, facts)
	case want.Rekey:
		return outsideRotation(planRekey, want, facts)
	case want.Trust != nil:
		return planTrust(want, facts)
	}
	return outsideRotation(planApply, want, facts)
}

// Waking plans a host that is switched off. Nothing more is known until it is up.
func Waking(host model.Host) Plan {
	wake := newStep(Wake, "wake the host, then carry out what it needs, short of replacing a key or downgrading",
		op.Wake{Wake: host.Wake, Masters: host.Masters})
	return Plan{NeedsKey: true, Phases: []Phase{{Stage: Prepare, Steps: []Step{wake}}}}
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
