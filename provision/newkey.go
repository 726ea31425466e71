package provision

import (
	"context"
	"sync"

	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// keysPerCore is about what a core makes in the time of one install. A run that
// needs more would wait for this machine, so its hosts make their own.
const keysPerCore = 8

func (r *Run) needsManyKeys() bool {
	keys := 0
	for _, t := range r.tasks {
		if t.plan.Has(plan.NewKey, plan.Wake) {
			keys++
		}
	}
	return keys > keysPerCore*cap(r.cores)
}

// keyMaker starts on the key at once if one is planned, so that it is ready before
// the install is. The host must be locked.
func (p *pipeline) keyMaker(ctx context.Context) func() (pki.Pair, error) {
	supplied, bits, run, host := p.supplied, p.want.Host.KeySize, p.run, p.host
	generate := sync.OnceValues(func() (pki.Pair, error) {
		if supplied.Public != "" {
			return supplied, nil
		}
		if run.keysOnHosts {
			// A host without openssl gets its key from here after all.
			if pair, err := host.MakeKey(ctx, bits); err == nil {
				return pair, nil
			}
		}
		run.cores <- struct{}{}
		defer func() { <-run.cores }()
		return run.world.generateKey(bits)
	})
	if p.plan.Has(plan.NewKey) {
		go func() { _, _ = generate() }()
	}
	return generate
}
