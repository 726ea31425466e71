package provision

import (
	"context"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/provision/internal/plan"
)

// announce fires the event with which salt-cloud begins the same work.
func (p *pipeline) announce(ctx context.Context) {
	switch {
	case p.plan.Enrols:
		p.fire(ctx, "deploying", "executing deploy script", map[string]any{
			"name": p.id(), "host": p.report.Host, "port": p.report.Port, "username": p.report.User,
		})
	case p.want.Destroy && p.plan.Has(plan.Revoke):
		p.fire(ctx, "destroying", "destroying instance", nil)
	}
}

// fire sends one of salt-cloud's events to the host's masters, for their reactors.
// It runs in the background, after the host's earlier events, and fails no host.
func (p *pipeline) fire(ctx context.Context, kind, text string, kwargs map[string]any) {
	event := master.Event{Tag: "salt/cloud/" + p.id() + "/" + kind, Data: map[string]any{"event": text, "name": p.id()}}
	if !p.want.Destroy {
		event.Data["host"] = p.report.Host
	}
	if kwargs != nil {
		event.Data["kwargs"] = kwargs
	}
	var listeners []machine
	var clusters []string
	for _, m := range p.seen.Masters {
		// A cluster passes events on to its peers.
		if m.Down == nil && !m.Info.Stopped && (m.Info.Cluster == "" || !slices.Contains(clusters, m.Info.Cluster)) {
			listeners, clusters = append(listeners, p.run.masters.get(m.Name)), append(clusters, m.Info.Cluster)
		}
	}
	earlier, fired := p.lastEvent, make(chan struct{})
	p.lastEvent = fired
	p.run.events.Go(func() {
		defer close(fired)
		if earlier != nil {
			<-earlier
		}
		for i, err := range inParallel(listeners, func(m machine) error { return m.Fire(ctx, event) }) {
			if err != nil {
				listeners[i].note("its reactors missed salt/cloud events: " + err.Error())
			}
		}
	})
}
