package plan

import (
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
)

const notStartedNote = "the minion is not started or pinged, as -X in script_args asks"

func (p *planner) fetch() []Step {
	summary := "put the new packages on the host"
	if back := p.change.Way.Back; back != "" {
		summary += ", and those of " + back + " to go back to"
	}
	return when(p.change.Way.Fetch, newStep(Fetch, summary, op.Fetch{Change: p.change}))
}

// keysInPlace reports whether the minion could sign in to every master as its files are now.
func (p *planner) keysInPlace() bool {
	differs := func(m Master) bool { return m.Entry.Accepted != p.key || m.Entry.Pending != "" }
	return !p.host.PublicKeyWrong && !slices.ContainsFunc(p.up, differs)
}

// mustStop reports whether a running minion could offer the wrong key while keys are in motion.
func (p *planner) mustStop() bool {
	talksToContested := slices.ContainsFunc(p.contested, func(m Master) bool {
		return !slices.Contains(p.who.journal.Behind, m.Address) || slices.Contains(p.who.configured(), m.Address)
	})
	return p.newKey || talksToContested || p.scriptOwed() || stale(p.host, p.up) && !p.keysInPlace() || p.syndicMissedSwap()
}

// blocks reports whether the minion is kept from starting. An upgrade with the keys in place needs no block.
func (p *planner) blocks() bool {
	return p.mustStop() || p.change.Needed() && (!p.keysInPlace() || p.host.Version == "")
}

// blockEndsProcesses also holds for a minion that was not running, since one may start between our look and the block.
func (p *planner) blockEndsProcesses() bool { return p.mustStop() || p.blocks() && !p.host.Running() }

func (p *planner) stop() []Step {
	block := op.Block{Journal: p.opening.Clone(), Stop: p.blockEndsProcesses()}
	if p.mustStop() && (p.host.Running() || p.host.Syndic.Running) {
		return []Step{newStep(Stop, stopSummary(p.host), block)}
	}
	return when(p.blocks(), newStep(Block, "block minion starts", block))
}

func (p *planner) install() []Step {
	install := newStep(Install, p.change.Summary, op.Install{Change: p.change})
	// A minion in use is upgraded before the other steps, so that a failure can still be undone.
	install.Alongside = p.enrols
	return slices.Concat(when(p.tidy.Needed(), newStep(Tidy, p.tidy.Summary, op.Install{Change: p.tidy})), when(p.change.Needed(), install))
}

func (p *planner) configure() []Step {
	step := newStep(Configure, p.setup.summary(p.host.Layout), op.Configure{Setup: p.setup.files})
	step.Before, step.Settings = p.setup.finger, p.setup.changes
	return when(p.setup.changed(), step)
}

// staysStopped reports whether -X in script_args keeps a stopped minion from being started.
func (p *planner) staysStopped() bool {
	return p.want.Host.Install.NoStart && !p.host.Running() && !p.who.journal.WasRunning
}

func (p *planner) pings() bool { return !p.staysStopped() }

func (p *planner) unfinished() bool { return p.who.journal.Operation != "" || p.host.Blocked }

// starts reports whether the minion is to get a new process.
func (p *planner) starts() bool {
	changed := p.unfinished() || p.change.Needed() || p.setup.changed() || len(p.awaited()) > 0
	unfit := p.facts.Silent || p.host.Daemons > 1 || p.host.Outdated || stale(p.host, p.up)
	return !p.staysStopped() && (!p.host.Running() || p.mustStop() || changed || unfit)
}

func (p *planner) noteUnreadConfig() {
	if p.host.ConfigNewer && !p.starts() {
		p.note("its configuration was written after the minion started, and takes effect at the next start")
	}
}

// interruptsMinion reports whether a running minion is to be stopped for a while.
func (p *planner) interruptsMinion() bool { return p.host.Running() && p.starts() }

func (p *planner) restart() op.Start {
	restart := p.start
	restart.Restart = true
	return restart
}

func (p *planner) startMinion() []Step {
	var step Step
	switch {
	case p.staysStopped():
		p.note(notStartedNote)
		p.Proof.Groups = nil
		if !p.unfinished() && !p.blocks() && !p.change.Needed() && !p.setup.changed() {
			return nil
		}
		step = newStep(Unblock, "unblock and enable the minion without starting it", op.Unblock{})
		step.Before = []op.Op{op.Enable{}}
	case !p.starts():
		return when(!p.host.Enabled, newStep(Enable, "enable the minion at boot", op.Enable{}))
	case !p.host.Running() || p.mustStop():
		start := p.start
		// A blocked start lingers for some seconds before it exits, and must not pass for a running minion.
		start.Restart = p.blocks() || p.host.Blocked
		step = newStep(Start, "enable and start the minion", start)
	case p.host.Daemons > 1:
		step = newStep(Restart, "end all salt-minion daemons, and start one", p.restart())
	case p.facts.Silent:
		step = newStep(Restart, "restart the minion, which does not answer", p.restart())
	default:
		step = newStep(Restart, "restart the minion", p.restart())
	}
	step.Waits = true
	return []Step{step}
}

// prove completes the minion's sign-in, and pings it.
func (p *planner) prove() []Step {
	proof, summary := p.Proof, "ping from "+describeGroups(p.Proof.Groups)
	// With nothing to go back to, waiting longer would change nothing on the host.
	proof.OutlastInterrupt = p.canGoBack()
	if !p.starts() {
		proof.Restart, summary = new(p.restart()), summary+"; restart the minion only if it stays silent"
	}
	return slices.Concat(p.acceptOffers(), p.startSyndic(), when(p.pings(), newStep(Ping, summary, proof)))
}

// checksHealth holds after a change of version or settings, but not for an enrolment or a new key alone.
func (p *planner) checksHealth() bool {
	return len(p.want.Host.Install.HealthCheck) > 0 && p.pings() &&
		(p.opening.Operation == model.Configure || p.change.Way.Kept || p.canGoBack())
}

func (p *planner) checkHealth() []Step {
	if !p.checksHealth() {
		return nil
	}
	function := p.want.Host.Install.HealthCheck
	return []Step{newStep(HealthCheck, "check the minion's health with "+function[0], op.CheckHealth{Function: function})}
}
