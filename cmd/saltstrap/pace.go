package main

import (
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// setPace sets the waves and the failures allowed, for a run on that many hosts.
func (s *session) setPace(opts *provision.Options, fleet *mapfile.Fleet, hosts int) error {
	chosen := s.opts.pace.Or(fleet.Pace)
	if s.opts.orphans {
		hosts = len(fleet.Hosts) // Their number is not known yet, so a percentage in the files is of the map.
	}
	if s.opts.pace.Pause != nil && *s.opts.pace.Pause > 0 && chosen.Batch == nil {
		return usageError("--pause waits between batches, and there are none").WithHint("add their sizes, such as --batch 1,10%%,50%%")
	}
	for _, size := range chosen.Batch {
		opts.Waves = append(opts.Waves, max(size.Of(hosts), 1))
	}
	if chosen.Pause != nil {
		opts.Pause = *chosen.Pause
	}
	if chosen.MaxFailures != nil {
		opts.MaxFailures = new(chosen.MaxFailures.Of(hosts))
	}
	return nil
}
