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
func (a *applying) checkSyndic() error {
	for _, address := range without(a.host.Syndic.Masters, a.masters) {
		if a.newKey || len(a.contested) > 0 || slices.Contains(a.who.configured(), address) && !slices.Contains(a.want.Host.Masters, address) {
			return fault.New(fault.ConfigConflict, "salt-syndic signs in to %s with the minion's key, and that master would no longer accept it", address).
				WithHint("list %s under minion.master, spelt as in syndic_master; or stop and disable salt-syndic", address)
		}
	}
	return nil
}

// syndicMissedSwap reports whether the syndic may hold a former key: earlier releases swapped keys without stopping it.
func (a *applying) syndicMissedSwap() bool {
	return a.host.Syndic.Running && a.who.journal.NewKey && !a.who.journal.SyndicWasRunning
}

// owesSyndic reports whether these steps, or those of an unfinished run, stop a running syndic.
func (a *applying) owesSyndic() bool {
	return a.who.journal.SyndicWasRunning || a.host.Syndic.Running && slices.ContainsFunc(a.Steps, func(step Step) bool {
		block, _ := step.Op.(op.Block)
		return block.Stop
	})
}

// startSyndic follows the minion's start, since each daemon takes the key directory
// for its own user as it starts, and the syndic's is the one less likely to be root.
func (a *applying) startSyndic() {
	if a.owesSyndic() {
		a.add(StartSyndic, "start salt-syndic, and see it connect", op.StartSyndic{PublishPorts: a.start.PublishPorts})
	}
}
