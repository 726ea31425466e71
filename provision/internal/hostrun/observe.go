package hostrun

import (
	"cmp"
	"context"
	"slices"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/provision/internal/plan"
)

// observe gathers all facts: the host's through look, then the masters' and the
// registry's. Without fresh, the masters' may be as old as the run.
func (h *Host) observe(ctx context.Context, look func(context.Context) (model.HostFacts, error), fresh bool) (plan.Facts, error) {
	facts := plan.Facts{Packages: h.run.Packages}
	want, masters := h.Want.Host, h.run.Masters
	var (
		key     pki.PublicKey
		started time.Time
	)
	if !h.Absent {
		host, err := look(ctx)
		if err != nil {
			return plan.Facts{}, err
		}
		if host.SameMasters, err = h.sameMasters(ctx, plan.FormerMasters(want, host)); err != nil {
			return plan.Facts{}, err
		}
		started = time.Now().Add(-host.Age)
		facts.Host, facts.Silent, key = &host, host.Running() && host.PID == h.silentPID, host.Key
		former := slices.DeleteFunc(plan.FormerMasters(want, host), func(address string) bool { return !h.run.Named[address] })
		facts.Former = masters.View(ctx, former, want.ID, key, fresh)
	}
	facts.Now, facts.Port, facts.User = time.Now(), h.Port, h.User
	facts.RunAge = time.Since(h.run.began)
	facts.Masters = masters.View(ctx, want.Masters, want.ID, key, fresh)
	if facts.Host != nil && facts.Host.KeyReplaced && h.keyPredatesMinion(ctx, facts, started) {
		facts.Host.KeyReplaced = false
	}
	facts.TwinClaimed = slices.ContainsFunc(
		facts.Masters,
		func(m plan.Master) bool { return m.SharedWith != "" && h.run.Claimed(m.SharedWith) },
	)
	if facts.Host != nil && facts.Host.Journal.FormerID != nil && h.run.Claimed(facts.Host.Journal.FormerID.ID) {
		facts.TwinClaimed = true
	}
	if want.PrivateKey != "" {
		var err error
		if facts.NewKey, err = pki.ParsePair([]byte(want.PrivateKey)); err != nil {
			return plan.Facts{}, err
		}
		facts.NewKeyMasters = masters.View(ctx, want.Masters, want.ID, facts.NewKey.Public, fresh)
		for _, m := range facts.NewKeyMasters {
			facts.NewKeyUser = cmp.Or(facts.NewKeyUser, m.SharedWith)
		}
	}
	past, err := h.past(ctx, facts)
	if err != nil {
		return plan.Facts{}, err
	}
	facts.Past = past
	if h.run.Registry != nil {
		record, err := h.run.Registry.Get(ctx, want.ID)
		if err != nil {
			return plan.Facts{}, err
		}
		facts.Record = &record
	}
	return facts, ctx.Err()
}
