package pool

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/internal/parallel"
	"saltstrap/internal/pki"
)

// Undisputed returns the running machines that accept the id, if all show one key for it.
// A job from any other could get the minion denied.
func (p *Pool) Undisputed(ctx context.Context, addresses []string, id string) []string {
	var names []string
	keys := map[pki.PublicKey]bool{}
	for _, m := range p.View(ctx, addresses, id, "", false) {
		for _, file := range m.Entry.Files() {
			keys[file.Key] = true
		}
		if m.Entry.Accepted != "" && m.Entry.Rejected == "" && !m.Info.Stopped {
			names = append(names, m.Name)
		}
	}
	if len(keys) != 1 {
		return nil
	}
	return names
}

// Call runs a Salt function on each id, trying the next machine of its route for as
// long as it has not answered.
func (p *Pool) Call(ctx context.Context, routes map[string][]string, function ...string) (map[string]json.RawMessage, error) {
	answers := map[string]json.RawMessage{}
	for hop := 0; ; hop++ {
		targets := map[string][]string{}
		for id, route := range routes {
			if hop < len(route) && answers[id] == nil {
				targets[route[hop]] = append(targets[route[hop]], id)
			}
		}
		if len(targets) == 0 {
			return answers, nil
		}
		for _, name := range slices.Sorted(maps.Keys(targets)) {
			got, err := p.get(name).Call(ctx, targets[name], function...)
			if err != nil {
				return answers, Blame(name, err)
			}
			maps.Copy(answers, got)
		}
	}
}

// Fire sends an event in the background, after the earlier ones about the same id.
func (p *Pool) Fire(ctx context.Context, id string, names []string, event master.Event) {
	fired := make(chan struct{})
	p.mu.Lock()
	earlier := p.lastEvent[id]
	p.lastEvent[id] = fired
	p.mu.Unlock()
	p.events.Go(func() {
		defer close(fired)
		if earlier != nil {
			<-earlier
		}
		for i, err := range parallel.Map(names, func(name string) error { return p.get(name).Fire(ctx, event) }) {
			if err != nil {
				p.get(names[i]).note("its reactors missed salt/cloud events: " + err.Error())
			}
		}
	})
}
