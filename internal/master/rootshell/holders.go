package rootshell

import (
	"context"
	"path"
	"slices"
	"strings"

	"saltstrap/internal/filedump"
	"saltstrap/internal/pki"
)

func (m *machine) Holders(ctx context.Context, key pki.PublicKey) ([]string, error) {
	if key == "" {
		return nil, nil
	}
	return m.searches.One(ctx, key)
}

// searchAll has the master go through its accepted keys, so that only likely ones cross the link.
func (m *machine) searchAll(ctx context.Context, keys []pki.PublicKey) ([][]string, error) {
	// A host that has a key is pinged next, so Salt is loaded meanwhile.
	if !m.info.Stopped && !m.clients.unusable.Load() {
		m.client(ctx)
	}
	text := script("holders.sh") + `cd "$keys_dir" && holders=$(list_holders) && printf '%s' "${holders%keys=*}" | dump_listed`
	cmd := m.command("search the accepted keys", text, searchVars(keys))
	cmd.Private = true
	output, err := m.check(ctx, cmd)
	holders := map[pki.PublicKey][]string{}
	for file, text := range filedump.Parse(output).Files {
		holders[pki.Clean(text)] = append(holders[pki.Clean(text)], path.Base(file))
	}
	found := make([][]string, len(keys))
	for i, key := range keys {
		found[i] = slices.Sorted(slices.Values(holders[key]))
	}
	return found, err
}

// searchVars are the variables of holders.sh.
func searchVars(keys []pki.PublicKey) map[string]string {
	wanted := make([]string, len(keys))
	for i, key := range keys {
		wanted[i] = strings.Map(keepBase64, string(key))
	}
	return map[string]string{"holders_awk": script("holders.awk"), "wanted_keys": strings.Join(wanted, "\n")}
}
