package plan

import (
	"fmt"
	"slices"

	"saltstrap/internal/op"
)

func deploying(want Want, facts Facts) op.Op {
	event := cloudEvent(want, facts, "deploying", "executing deploy script")
	event.Data["kwargs"] = map[string]any{"name": want.Host.ID, "host": want.Host.Login.Host, "port": facts.Port, "username": facts.User}
	return event
}

func deployed(want Want, facts Facts) op.Op {
	return cloudEvent(want, facts, "deploy_script", fmt.Sprintf("%s has been deployed at %s", want.Host.ID, want.Host.Login.Host))
}

// cloudEvent is what salt-cloud fires for the same work, so that reactors go on working.
func cloudEvent(want Want, facts Facts, kind, text string) op.Fire {
	event := op.Fire{Tag: "salt/cloud/" + want.Host.ID + "/" + kind, Data: map[string]any{"event": text, "name": want.Host.ID}}
	if !want.Destroy {
		event.Data["host"] = want.Host.Login.Host
	}
	var clusters []string
	for _, m := range facts.Masters {
		// A cluster passes events on to its peers.
		if m.Down == nil && !m.Info.Stopped && (m.Info.Cluster == "" || !slices.Contains(clusters, m.Info.Cluster)) {
			event.Masters, clusters = append(event.Masters, m.Name), append(clusters, m.Info.Cluster)
		}
	}
	if want.Host.EventsOnOneMaster && len(event.Masters) > 1 {
		event.Masters = event.Masters[:1]
	}
	return event
}
