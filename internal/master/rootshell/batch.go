package rootshell

import (
	"context"
	"sync"
)

// batcher turns concurrent calls into few round trips: while one batch is under
// way, later calls gather into the next.
type batcher[In, Out any] struct {
	// run returns one result for each item.
	run func(ctx context.Context, items []In) ([]Out, error)

	turn sync.Mutex
	mu   sync.Mutex
	open *batch[In, Out]
}

type batch[In, Out any] struct {
	items   []In
	results []Out
	err     error
	done    chan struct{}
}

// do waits for its batch even if ctx ends, since the batch serves others too and
// a caller must not move on while its write may still land.
func (b *batcher[In, Out]) do(ctx context.Context, items ...In) ([]Out, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	leads := b.open == nil
	if leads {
		b.open = &batch[In, Out]{done: make(chan struct{})}
	}
	joined := b.open
	first := len(joined.items)
	joined.items = append(joined.items, items...)
	b.mu.Unlock()

	if leads {
		b.send(context.WithoutCancel(ctx), joined)
	}
	<-joined.done
	if joined.err != nil {
		return nil, joined.err
	}
	return joined.results[first : first+len(items)], nil
}

func (b *batcher[In, Out]) send(ctx context.Context, sent *batch[In, Out]) {
	b.turn.Lock()
	defer b.turn.Unlock()
	b.mu.Lock()
	b.open = nil
	b.mu.Unlock()
	sent.results, sent.err = b.run(ctx, sent.items)
	close(sent.done)
}
