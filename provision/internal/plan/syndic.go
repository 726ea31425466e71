package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

func stopSummary(host model.HostFacts) string {
	if host.Syndic.Running {
		return "stop the minion and salt-syndic, and block their starts"
	}
	return "stop the minion and block its starts"
}

// checkSyndic refuses to leave the syndic with a master that does not accept the host's key.
func (p *planner) checkSyndic() error {
	for _, address := range without(p.host.Syndic.Masters, p.masters) {
		if p.newKey || len(p.contested) > 0 || slices.Contains(p.who.configured(), address) && !slices.Contains(p.want.Host.Masters, address) {
			return fault.New(fault.ConfigConflict, "salt-syndic signs in to %s with the minion's key, and that master would no longer accept it",
				address).
				WithHint("list %s under minion.master, spelt as in syndic_master; or stop and disable salt-syndic", address)
		}
	}
	return nil
}

// syndicMissedSwap reports whether the syndic may hold a former key: earlier releases swapped keys without stopping it.
func (p *planner) syndicMissedSwap() bool {
	return p.host.Syndic.Running && p.who.journal.NewKey && !p.who.journal.SyndicWasRunning
}

// mustRestartSyndic reports whether these steps, or those of an unfinished run, stop a running syndic.
func (p *planner) mustRestartSyndic() bool {
	return p.who.journal.SyndicWasRunning || p.host.Syndic.Running && p.blockEndsProcesses()
}

// startSyndic follows the minion's start, since each daemon takes the key directory
// for its own user as it starts, and the syndic's is the one less likely to be root.
func (p *planner) startSyndic() []Step {
	start := op.StartSyndic{PublishPorts: p.start.PublishPorts}
	return when(p.mustRestartSyndic(), newStep(StartSyndic, "start salt-syndic, and see it connect", start))
}
