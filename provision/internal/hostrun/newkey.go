package hostrun

import (
	"context"
	"sync"

	"saltstrap/internal/pki"
)

// KeysPerCore is about what a core makes in the time of one install. A run that
// needs more would wait for this machine, so its hosts make their own.
const KeysPerCore = 8

// ShareOutKeys decides where the surveyed hosts' new keys are made.
func (s *Shared) ShareOutKeys(hosts []*Host) {
	keys := 0
	for _, h := range hosts {
		if h.surveyed.NeedsKey {
			keys++
		}
	}
	s.keysOnHosts = keys > KeysPerCore*cap(s.cores)
}

// keyMaker returns the way to a new key, for use once the host is locked. If this
// machine is to make one, it starts at once.
func (h *Host) keyMaker(ctx context.Context) func() (pki.Pair, error) {
	run, bits := h.run, h.Want.Host.KeySize
	generate := sync.OnceValues(func() (pki.Pair, error) {
		if err := run.cores.Acquire(ctx); err != nil {
			return pki.Pair{}, err
		}
		defer run.cores.Release()
		return run.World.GenerateKey(bits)
	})
	if run.keysOnHosts {
		return func() (pki.Pair, error) {
			if pair, err := h.machine.MakeKey(ctx, bits); err == nil {
				return pair, nil
			}
			return generate() // The host has no openssl.
		}
	}
	if h.surveyed.NeedsKey && h.Want.Host.PrivateKey == "" {
		go func() { _, _ = generate() }()
	}
	return generate
}
