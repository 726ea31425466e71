package master

import (
	"context"
	"slices"
	"sync"

	"saltstrap/internal/pki"
)

// HolderCache is KeyStore.Holders for a master that cannot search its keys: it reads them all once.
type HolderCache struct {
	ReadAll func(context.Context) (map[string]pki.Entry, error)

	loading sync.Mutex
	holders map[pki.PublicKey][]string
}

// Holders implements KeyStore.
func (c *HolderCache) Holders(ctx context.Context, key pki.PublicKey) ([]string, error) {
	c.loading.Lock()
	defer c.loading.Unlock()
	if c.holders == nil && key != "" {
		keys, err := c.ReadAll(ctx)
		if err != nil {
			return nil, err
		}
		c.holders = pki.Holders(keys)
	}
	return slices.Clone(c.holders[key]), nil
}
