package pool

import (
	"context"
	"slices"

	"saltstrap/internal/master"
	"saltstrap/internal/parallel"
)

// Answerers is what the machines could find out about who answers under an id.
type Answerers struct {
	// Alone has the machines that only the marked host answers, and Shared those that it and another do.
	// The rest cannot tell while its minion runs.
	Alone, Shared []string
}

// WhoAnswers asks from each machine, while the minion of the host that has the mark is running.
// Every machine must accept the key that this minion holds.
func (p *Pool) WhoAnswers(ctx context.Context, id string, names []string, mark string) Answerers {
	var all Answerers
	for _, one := range parallel.Map(names, func(name string) Answerers { return p.whoAnswers(ctx, id, name, mark) }) {
		all.Alone, all.Shared = append(all.Alone, one.Alone...), append(all.Shared, one.Shared...)
	}
	return all
}

func (p *Pool) whoAnswers(ctx context.Context, id, name, mark string) Answerers {
	reader, ok := p.get(name).Master.(master.MarkReader)
	if !ok {
		return Answerers{}
	}
	heard := false
	for range master.SilencesForProof {
		answers, err := reader.ReadMarks(ctx, id)
		switch other := slices.ContainsFunc(answers, func(answer string) bool { return answer != mark }); {
		case other && slices.Contains(answers, mark):
			return Answerers{Shared: []string{name}}
		case other || err != nil:
			// The host's own minion may be unable to read the mark.
			return Answerers{}
		}
		heard = heard || len(answers) > 0
	}
	if !heard {
		return Answerers{} // The wait was too short for the host's own answer, and so perhaps for a clone's.
	}
	return Answerers{Alone: []string{name}}
}
