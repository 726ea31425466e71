package mapfile

import (
	"strings"

	"saltstrap/internal/pace"
	"saltstrap/mapfile/internal/option"
)

// collectPace takes batch, pause and max_failures from one layer's saltstrap block. They hold for the whole fleet.
func (r *resolver) collectPace(own option.Reader) {
	if batch, set := paceSetting(r, own, "batch", r.pace.Batch, pace.ParseBatch); set {
		r.pace.Batch = batch
	}
	if pause, set := paceSetting(r, own, "pause", r.pace.Pause, pace.Given(pace.ParseDuration)); set {
		r.pace.Pause = pause
	}
	if limit, set := paceSetting(r, own, "max_failures", r.pace.MaxFailures, pace.Given(pace.ParseShare)); set {
		r.pace.MaxFailures = limit
	}
}

// paceSetting reads a setting as its flag is read. A list stands for its items with commas between them.
func paceSetting[T any](r *resolver, own option.Reader, name string, before T, parse func(string) (T, error)) (value T, set bool) {
	if own.Node(name) == nil {
		return value, false
	}
	value, err := parse(strings.TrimSpace(strings.Join(own.Texts(name), ",")))
	if err != nil {
		own.Refuse(name, "is not valid", err.Error())
		return value, false
	}
	return value, r.define("saltstrap."+name, own.At(name), before, value)
}
