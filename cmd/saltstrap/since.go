package main

import (
	"errors"
	"time"

	"saltstrap/internal/pace"
)

// parseSince takes an age, a day in UTC, or a time as keys history prints it.
func parseSince(text string) (time.Time, error) {
	if age, err := pace.ParseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("want an age such as 30d, a day such as 2026-11-02, or a time such as 2026-11-02T09:00:00Z")
}
