package rootshell

import (
	"context"
	"path"
	"strings"
	"time"

	"saltstrap/internal/filedump"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
)

// stateDirs is in the order that write.awk expects.
var stateDirs = [...]string{"minions", "minions_pre", "minions_rejected", "minions_denied"}

// slots returns an entry's fields in the order of stateDirs.
func slots(e *pki.Entry) [len(stateDirs)]*pki.PublicKey {
	return [...]*pki.PublicKey{&e.Accepted, &e.Pending, &e.Rejected, &e.Denied}
}

func (m *machine) Keys(ctx context.Context) (map[string]pki.Entry, error) {
	return m.readMatching(ctx, []string{"*"})
}

func (m *machine) Read(ctx context.Context, id string) (pki.Entry, error) {
	entries, err := m.reads.do(ctx, id)
	if err != nil {
		return pki.Entry{}, err
	}
	return entries[0], nil
}

func (m *machine) readAll(ctx context.Context, ids []string) ([]pki.Entry, error) {
	patterns := make([]string, len(ids))
	for i, id := range ids {
		patterns[i] = filedump.Literal(id)
	}
	found, err := m.readMatching(ctx, patterns)
	entries := make([]pki.Entry, len(ids))
	for i, id := range ids {
		entries[i] = found[id]
	}
	return entries, err
}

func (m *machine) readMatching(ctx context.Context, idPatterns []string) (map[string]pki.Entry, error) {
	var patterns []string
	for _, dir := range stateDirs {
		for _, id := range idPatterns {
			patterns = append(patterns, dir+"/"+id)
		}
	}
	output, err := m.check(ctx, posixsh.Command{
		Name: "read minion keys", Script: `cd "$keys_dir" && dump_files "$@"`,
		Vars: map[string]string{"keys_dir": m.keysDir}, Args: patterns, Private: true,
	})
	if err != nil {
		return nil, err
	}
	entries := map[string]pki.Entry{}
	for file, text := range filedump.Parse(output).Files {
		id := path.Base(file)
		entry := entries[id]
		for i, slot := range slots(&entry) {
			if stateDirs[i] == path.Dir(file) {
				*slot = pki.Clean(text)
			}
		}
		entries[id] = entry
	}
	return entries, nil
}

func (m *machine) Written(ctx context.Context, ids ...string) (map[string]time.Time, error) {
	output, err := m.check(ctx, m.command("read key dates", "written.sh", nil, ids...))
	if err != nil {
		return nil, err
	}
	written := map[string]time.Time{}
	for line := range strings.Lines(output) {
		stamp, id, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "/")
		if at := filedump.Time(stamp); !at.IsZero() {
			written[id] = at
		}
	}
	return written, nil
}
