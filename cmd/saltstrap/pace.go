package main

import (
	"strings"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// setPace sets the waves and the failures allowed, for a run on that many hosts.
func (s *session) setPace(opts *provision.Options, fleet *mapfile.Fleet, hosts int) error {
	chosen := s.opts.pace.Or(fleet.Pace)
	if s.opts.orphans {
		hosts = len(fleet.Hosts) // Their number is not known yet, so a percentage is of the map.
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

// paceFromFiles gives as flags what only the files set, so that a saved plan keeps the waves that were reviewed.
func (s *session) paceFromFiles(fleet *mapfile.Fleet) (options []cmdline.Option) {
	add := func(name, value string) {
		if !s.call.Has(name) {
			options = append(options, cmdline.Option{Name: name, Value: value})
		}
	}
	var sizes []string
	for _, size := range fleet.Pace.Batch {
		sizes = append(sizes, size.String())
	}
	if sizes != nil {
		add("batch", strings.Join(sizes, ","))
	}
	if pause := fleet.Pace.Pause; pause != nil && (sizes != nil || s.call.Has("batch")) {
		add("pause", pause.String())
	}
	if limit := fleet.Pace.MaxFailures; limit != nil {
		add("max-failures", limit.String())
	}
	return options
}
