package rootshell

import (
	"context"
	"strings"
	"time"

	"saltstrap/internal/filedump"
)

// chownTakes is how long a chown of a master's files can take.
const chownTakes = 10 * time.Second

// fileTimes are a file's mtime, ctime and time of birth. Not every stat or file system gives the last.
type fileTimes struct{ modified, changed, born time.Time }

// placed is the ctime, unless an idle directory of the master's cache has the same. Then it stems from the
// chown -R that Salt's packages run on both at each upgrade, and says nothing about this file.
func (t fileTimes) placed(idle fileTimes) time.Time {
	switch {
	case t.born.IsZero() || t.changed.Sub(idle.changed).Abs() > chownTakes:
		return t.changed
	case t.born.After(t.modified):
		return t.born
	}
	return t.modified
}

type keyDate struct{ written, placed time.Time }

func (m *machine) Written(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	return m.oneDateEach(ctx, ids, func(date keyDate) time.Time { return date.written })
}

func (m *machine) Placed(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	return m.oneDateEach(ctx, ids, func(date keyDate) time.Time { return date.placed })
}

func (m *machine) oneDateEach(ctx context.Context, ids []string, choose func(keyDate) time.Time) (map[string]time.Time, error) {
	dates, err := m.keyDates(ctx, ids)
	chosen := make(map[string]time.Time, len(dates))
	for id, date := range dates {
		chosen[id] = choose(date)
	}
	return chosen, err
}

func (m *machine) keyDates(ctx context.Context, ids []string) (map[string]keyDate, error) {
	vars := map[string]string{"queue_dir": underRoot(m.config, "sqlite_queue_dir", "/var/cache/salt/master/queues")}
	cmd := m.command("read key dates", script("dates.sh"), vars, ids...)
	cmd.Bulk = len(ids) > manyKeys
	output, err := m.check(ctx, cmd)
	if err != nil {
		return nil, err
	}
	var idle fileTimes
	dates := make(map[string]keyDate, len(ids))
	for line := range strings.Lines(output) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "/")
		if len(fields) != 4 {
			continue
		}
		times := fileTimes{modified: filedump.Time(fields[0]), changed: filedump.Time(fields[1]), born: filedump.Time(fields[2])}
		if id := fields[3]; id == "" {
			idle = times
		} else if !times.modified.IsZero() {
			dates[strings.Clone(id)] = keyDate{written: times.modified, placed: times.placed(idle)}
		}
	}
	return dates, nil
}
