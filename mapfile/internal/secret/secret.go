// Package secret fetches values from Vault, gpg and other programs. None of its errors holds a value.
package secret

import (
	"context"
	"sync"

	"saltstrap/internal/saltyaml"
)

// Store is one place that holds secrets. Making one does no I/O.
type Store interface {
	// Check reports a key that can never be fetched, and does no I/O.
	Check(key string) *Failure
	// Get may be called concurrently. It reads each secret once, however many keys lead to it.
	Get(ctx context.Context, key string) (*saltyaml.Node, *Failure)
}

// Failure says why a secret cannot be had. A store that fails as a whole gives the same pointer for each key.
type Failure struct{ Cause, Hint string }

// cache keeps the outcome of one fetch for each key. A caller waits for the fetch that is under way.
type cache[T any] struct{ fetches sync.Map }

func (c *cache[T]) get(key string, fetch func() (T, *Failure)) (T, *Failure) {
	first, _ := c.fetches.LoadOrStore(key, sync.OnceValues(fetch))
	return first.(func() (T, *Failure))()
}
