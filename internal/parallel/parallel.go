// Package parallel runs work side by side, within bounds.
package parallel

import (
	"context"
	"sync"
)

// Map calls f for each item at once and returns the results in order.
func Map[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i] = f(item) })
	}
	wg.Wait()
	return results
}

// FirstError returns the first of Map's errors that is not nil.
func FirstError(errs []error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Slots bounds how much happens at once. Make it with that bound as its capacity.
type Slots chan struct{}

// Acquire takes a slot, unless ctx ends first.
func (s Slots) Acquire(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release gives a slot back.
func (s Slots) Release() { <-s }
