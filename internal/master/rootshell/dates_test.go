package rootshell

import (
	"testing"
	"time"
)

func TestWhenAKeyFileWasPlaced(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	upgraded := fileTimes{changed: day(20).Add(time.Second)}
	for name, c := range map[string]struct {
		key  fileTimes
		want time.Time
	}{
		"moved back":                          {fileTimes{modified: day(1), born: day(1), changed: day(25)}, day(25)},
		"given to the same owner again":       {fileTimes{modified: day(1), born: day(1), changed: day(20)}, day(1)},
		"overwritten before that":             {fileTimes{modified: day(5), born: day(1), changed: day(20)}, day(5)},
		"restored with the whole directory":   {fileTimes{modified: day(1), born: day(20), changed: day(20)}, day(20)},
		"on a file system that has no births": {fileTimes{modified: day(1), changed: day(20)}, day(20)},
	} {
		if got := c.key.placed(upgraded); !got.Equal(c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
