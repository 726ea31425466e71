package rootshell

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"saltstrap/internal/fault"
)

// grainsAtOnce keeps the output near a megabyte.
const grainsAtOnce = 100

// CachedGrains asks no minion: the runner reads only the master's cache.
func (m *machine) CachedGrains(ctx context.Context, ids []string) (map[string]json.RawMessage, error) {
	all := map[string]json.RawMessage{}
	for some := range slices.Chunk(ids, grainsAtOnce) {
		// As JSON, an id such as 007 stays text.
		targets, _ := json.Marshal(some)
		cmd := m.command("read the grains cache", `salt-run --out=json --out-indent=-1 cache.grains "tgt=$1" tgt_type=list`, nil,
			string(targets))
		cmd.Private = true
		result, err := m.Run(ctx, cmd)
		if err != nil {
			return all, err
		}
		var grains map[string]json.RawMessage
		if json.Unmarshal([]byte(result.Stdout), &grains) != nil {
			return all, fault.Script(fault.MasterFailed, cmd.Name, result.ErrTail(5))
		}
		maps.Copy(all, grains)
	}
	return all, nil
}
