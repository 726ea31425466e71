package fed

import (
	"context"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

// askHistory spares a watcher that is too old to keep a history for us the request.
func (f *remote) askHistory(ctx context.Context, req request) (reply, error) {
	if !f.info.KeepsHistory {
		return reply{}, nil
	}
	return f.ask(ctx, req)
}

func (f *remote) History(ctx context.Context) ([]master.HistoryLine, int, error) {
	answer, err := f.askHistory(ctx, request{Verb: verbHistory})
	return answer.Lines, answer.Unreadable, err
}

func (f *remote) Append(ctx context.Context, lines ...master.HistoryLine) error {
	_, err := f.askHistory(ctx, request{Verb: verbAppend, Lines: lines})
	return err
}

func (f *remote) Recall(ctx context.Context, fingerprints ...string) (map[string]model.KeyMemory, error) {
	if len(fingerprints) == 0 {
		return nil, nil
	}
	answer, err := f.askHistory(ctx, request{Verb: verbRecall, Fingerprints: fingerprints})
	return answer.Memories, err
}

func (f *remote) RecallAll(ctx context.Context) (map[string]model.KeyMemory, error) {
	answer, err := f.askHistory(ctx, request{Verb: verbRecallAll})
	return answer.Memories, err
}
