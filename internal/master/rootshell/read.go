package rootshell

import (
	"context"
	"path"
	"slices"
	"strings"

	"saltstrap/internal/filedump"
	"saltstrap/internal/pki"
)

// manyKeys is the number from which a script about them has bulk output.
const manyKeys = 100

func (m *machine) Keys(ctx context.Context) (map[string]pki.Entry, error) {
	return m.readMatching(ctx, []string{"*"})
}

func (m *machine) Read(ctx context.Context, id string) (pki.Entry, error) {
	return m.reads.One(ctx, id)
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
	cmd := m.command("read minion keys", `cd "$keys_dir" && list_links "$@" && dump_files "$@"`, nil, keyFiles(idPatterns)...)
	cmd.Private, cmd.Bulk = true, len(idPatterns) > manyKeys || slices.Contains(idPatterns, "*")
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
	entries := map[string]pki.Entry{}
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
