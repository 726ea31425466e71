package plan

import (
	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
)

// checkOrphan makes the deletion of an orphan depend on its silence. Nobody named
// this id, so it may be a working minion that is only missing from the map.
func (d *destroying) checkOrphan() ([]Step, error) {
	holding := where(d.up, func(m Master) bool { return m.Entry != pki.Entry{} })
	accepting := where(holding, func(m Master) bool { return m.Entry.Trusted() != "" })
	pingable := where(d.pingable(holding), func(m Master) bool { return m.Entry.Trusted() != "" })
	switch stopped := where(accepting, func(m Master) bool { return m.Info.Stopped }); {
	case !pki.SafeID(d.want.Host.ID):
		return nil, fault.New(fault.UnsafeID, "the id is not safe in Salt's target lists").WithHint("handle it with salt-key")
	case d.want.Force || len(accepting) == 0:
		return nil, nil
	case len(stopped) > 0:
		return nil, fault.New(fault.MasterStopped,
			"master %s is stopped, so it cannot ask whether the minion still answers", stopped[0].Name).
			WithHint("start it, or use --force")
	case len(pingable) == 0:
		return nil, fault.New(fault.KeyContested,
			"the id has several keys, so a ping to see whether it is in use could get the minion denied").
			WithHint("see them: saltstrap keys list; if the machine is gone, use --force")
	}
	return []Step{newStep(CheckID, "check that nothing answers under this id", op.CheckID{Masters: names(pingable), Orphan: true})}, nil
}
