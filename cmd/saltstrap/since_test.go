package main

import (
	"testing"
	"time"
)

func TestSince(t *testing.T) {
	day := time.Date(2026, 11, 2, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"2026-11-02": day, "2026-11-02T03:00:00+02:00": day.Add(time.Hour), "30d": time.Now().Add(-30 * 24 * time.Hour),
		"2026-13-02": {}, "30": {}, "-1d": {}, "yesterday": {},
	} {
		if got, err := parseSince(text); (err != nil) != want.IsZero() || got.Sub(want).Abs() > time.Minute {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
}
