package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltversion"
)

// Within plans a locked host again, and refuses to go beyond what the operator confirmed.
func Within(confirmed Plan, want Want, facts Facts) (Plan, error) {
	if want.Trust != nil {
		return For(want, facts) // Its steps are always the same few, and the new key was not there to be shown.
	}
	var key pki.PublicKey
	if host := facts.Host; host != nil {
		key = host.Key
		// Another run has made the new key meanwhile, and one is enough.
		if key != "" && (key != confirmed.Found || !confirmed.NeedsKey) && host.Journal.Operation == "" && host.Journal.Key == key.Fingerprint() {
			want.Rekey = false
		}
	}
	p, err := For(want, facts)
	for _, step := range p.Steps {
		if !confirmed.covers(step, key) {
			return Plan{}, fault.New(fault.PlanChanged, "the host or its masters changed after the plan was made; it would now also %s", step.Summary).
				WithHint("run again to see the new plan")
		}
	}
	return p, err
}

// covers reports whether confirming p agreed to the step, values included.
func (p Plan) covers(step Step, hostKey pki.PublicKey) bool {
	switch step.Action {
	case Tidy, HealthCheck, Block, CheckID, Clear, MendPublicKey, Record, Start, StartSyndic, Enable, Unblock, Ping, Retire:
		// These destroy nothing, and finish what a run that was cut off meanwhile has left.
		return true
	case Stop, Restart:
		return p.has(Wake, Stop, Start, Restart, Ping)
	}
	if accept, ok := step.Op.(op.Accept); ok {
		// The minion may have offered its key since, which leaves only the accept to do.
		if accept.Expect = p.notAwaited(accept.Expect); len(accept.Expect) == 0 {
			return true
		}
		step.Op = accept
	}
	var agreed Step
	if at := slices.IndexFunc(p.Steps, func(s Step) bool { return s.Action == step.Action && s.hook == step.hook }); at >= 0 {
		agreed = p.Steps[at]
	}
	for _, key := range step.Keys {
		decided := key.State == string(pki.Accepted) || key.State == string(pki.Rejected)
		if key.Removed && decided && key.Fingerprint != hostKey.Fingerprint() && !slices.Contains(agreed.Keys, key) {
			return false
		}
	}
	if p.has(Wake) {
		install, _ := step.Op.(op.Install)
		return step.Action != Revoke && !downgrades(install)
	}
	for _, change := range step.Settings {
		// What a host has before it is enrolled is of no account.
		if !slices.ContainsFunc(agreed.Settings, func(c SettingChange) bool {
			return c == change || p.enrols && c.Name == change.Name && c.To == change.To
		}) {
			return false
		}
	}
	return agreed.Op != nil && admits(agreed.Op, step.Op)
}

// admits compares the values of two ops of one type.
func admits(agreed, now op.Op) bool {
	switch now := now.(type) {
	case op.Install:
		return agreed.(op.Install).Change.Covers(now.Change)
	case op.Purge:
		return agreed.(op.Purge).Repository || !now.Repository
	case op.Accept:
		return within(agreed.(op.Accept).Expect, now.Expect)
	case op.AcceptPending:
		return len(without(now.Masters, agreed.(op.AcceptPending).Masters)) == 0
	case op.RevokeID:
		shown := agreed.(op.RevokeID)
		return shown.ID == now.ID && len(without(now.Masters, shown.Masters)) == 0
	case op.Leave:
		return within(agreed.(op.Leave).Expect, now.Expect)
	}
	return true
}

func within(agreed, now op.Expected) bool {
	for name := range now {
		if _, shown := agreed[name]; !shown {
			return false
		}
	}
	return true
}

func downgrades(install op.Install) bool {
	from, to := install.Change.From, install.Change.To.Pin
	return saltversion.Valid(from) && to != "" && !saltversion.Matches(to, from) && saltversion.Compare(to, from) < 0
}
