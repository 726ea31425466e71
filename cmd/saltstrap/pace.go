package main

import "saltstrap/provision"

// pace sets the batches and the failures allowed, for a run on that many hosts.
func (s *session) pace(opts *provision.Options, hosts int) error {
	var sizes []int
	for _, batch := range s.opts.batches {
		sizes = append(sizes, max(batch.of(hosts), 1))
	}
	switch {
	case len(sizes) > 0:
		opts.Waves = sizes
	case opts.Pause > 0:
		return usageError("--pause waits between batches, and there are none").WithHint("add their sizes, such as --batch 1,10%%,50%%")
	}
	if s.call.Has("max-failures") {
		opts.MaxFailures = new(s.opts.maxFailures.of(hosts))
	}
	return nil
}
