package pool

import (
	"context"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/parallel"
	"saltstrap/internal/wait"
)

// pauseBetweenPings keeps a master that fails at once from being hammered.
const pauseBetweenPings = 500 * time.Millisecond

// Effort is how long to keep pinging, and how many pings must at least go unanswered.
// The zero value is one ping.
type Effort struct {
	Patience time.Duration
	Silences int
}

// Pings is the outcome of pinging one id from groups of machines.
type Pings struct {
	// Answered holds a machine of each group that got an answer, and Silent the other groups.
	Answered []string
	Silent   [][]string
	// Sent holds the machines that sent a ping, whatever came of it.
	Sent []string
	// Err is set when no machine of some group could send its last ping.
	Err error
}

// Ping pings from every group until one of its machines gets an answer or the effort
// is spent. Every machine must accept the key that the minion holds.
func (p *Pool) Ping(ctx context.Context, id string, groups [][]string, effort Effort) Pings {
	var all Pings
	for _, one := range parallel.Map(groups, func(group []string) Pings { return p.pingGroup(ctx, id, group, effort) }) {
		all.Answered, all.Silent = append(all.Answered, one.Answered...), append(all.Silent, one.Silent...)
		if all.Sent = append(all.Sent, one.Sent...); all.Err == nil {
			all.Err = one.Err
		}
	}
	return all
}

func (p *Pool) pingGroup(ctx context.Context, id string, group []string, effort Effort) Pings {
	deadline := time.Now().Add(effort.Patience)
	racing, enough := context.WithCancel(ctx)
	defer enough()
	outcomes := parallel.Map(group, func(name string) Pings {
		var sent []string
		for silences := 0; ; {
			retry := time.Now().Add(pauseBetweenPings)
			answered, err := p.get(name).ping(racing, id, p.patience)
			if answered {
				enough()
				return Pings{Answered: []string{name}, Sent: []string{name}}
			}
			if err == nil {
				silences, sent = silences+1, []string{name}
			}
			over := !time.Now().Before(deadline) && (err != nil || silences >= effort.Silences)
			if over || fault.Is(err, fault.MasterUnresponsive) || wait.Sleep(racing, time.Until(retry)) != nil {
				return Pings{Sent: sent, Err: Blame(name, err)}
			}
		}
	})
	if at := slices.IndexFunc(outcomes, func(one Pings) bool { return one.Answered != nil }); at >= 0 {
		return outcomes[at]
	}
	silent := Pings{Silent: [][]string{group}, Err: ctx.Err()}
	for _, one := range outcomes {
		silent.Sent = append(silent.Sent, one.Sent...)
	}
	if silent.Err == nil && !slices.ContainsFunc(outcomes, func(one Pings) bool { return one.Err == nil }) {
		silent.Err = outcomes[0].Err
	}
	return silent
}
