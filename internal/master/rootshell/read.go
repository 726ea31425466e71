package rootshell

import (
	"context"
	"path"
	"slices"
	"strings"

	"saltstrap/internal/filedump"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
)

// manyKeys is the number from which a script about them has bulk output.
const manyKeys = 100

const readTask = "read minion keys"

func (m *machine) Keys(ctx context.Context) (map[string]pki.Entry, error) {
	// Without find, the master would seem to have no keys.
	cmd := m.command(readTask, `cd "$keys_dir" && find . -prune >/dev/null && list_keys "$@" | dump_listed`, nil, pki.Directories[:]...)
	cmd.Bulk = true
	return m.readEntries(ctx, cmd)
}

func (m *machine) Read(ctx context.Context, id string) (pki.Entry, error) {
	return m.reads.One(ctx, id)
}

func (m *machine) readAll(ctx context.Context, ids []string) ([]pki.Entry, error) {
	patterns := make([]string, len(ids))
	for i, id := range ids {
		patterns[i] = filedump.Literal(id)
	}
	cmd := m.command(readTask, `cd "$keys_dir" && list_links "$@" && dump_files "$@"`, nil, keyFiles(patterns)...)
	cmd.Bulk = len(ids) > manyKeys
	found, err := m.readEntries(ctx, cmd)
	entries := make([]pki.Entry, len(ids))
	for i, id := range ids {
		entries[i] = found[id]
	}
	return entries, err
}

func (m *machine) readEntries(ctx context.Context, cmd posixsh.Command) (map[string]pki.Entry, error) {
	cmd.Private = true
	output, err := m.check(ctx, cmd)
	if err != nil {
		return nil, err
	}
	files := filedump.Parse(output).Files
	for line := range strings.SplitSeq(output, "\n") {
		if link, ok := strings.CutPrefix(line, "link "); ok {
			delete(files, link)
		}
	}
	entries := make(map[string]pki.Entry, len(files))
	for file, text := range files {
		entry := entries[path.Base(file)]
		if i := slices.Index(pki.Directories[:], path.Dir(file)); i >= 0 {
			*entry.Slots()[i] = pki.Clean(text)
			entries[path.Base(file)] = entry
		}
	}
	return entries, nil
}

func keyFiles(ids []string) (files []string) {
	for _, dir := range pki.Directories {
		for _, id := range ids {
			files = append(files, dir+"/"+id)
		}
	}
	return files
}
