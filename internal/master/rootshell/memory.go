package rootshell

import (
	"context"
	"strings"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

// recalled is what the master remembers of a key, and from how many lines.
type recalled struct {
	memory model.KeyMemory
	lines  int
}

func (m *machine) Recall(ctx context.Context, fingerprints ...string) (map[string]model.KeyMemory, error) {
	if len(fingerprints) == 0 {
		return nil, nil
	}
	found, err := m.recalls.Do(ctx, fingerprints...)
	memories := map[string]model.KeyMemory{}
	for i, one := range found {
		if one.lines > 0 {
			memories[fingerprints[i]] = one.memory
		}
	}
	return memories, err
}

func (m *machine) RecallLost(ctx context.Context, fingerprints []string) (map[string]model.KeyMemory, error) {
	found, err := m.lookUp(ctx, "lost", fingerprints)
	memories := make(map[string]model.KeyMemory, len(found))
	for fingerprint, one := range found {
		memories[fingerprint] = one.memory
	}
	return memories, err
}

// RecallAll asks for a quarter of the fingerprints at a time, since a script's output is bounded.
func (m *machine) RecallAll(ctx context.Context) (map[string]model.KeyMemory, error) {
	memories := map[string]model.KeyMemory{}
	for _, firstDigits := range []string{"0123", "4567", "89ab", "cdef"} {
		found, err := m.lookUp(ctx, "all", strings.Split(firstDigits, ""))
		if err != nil {
			return nil, err
		}
		for fingerprint, one := range found {
			memories[fingerprint] = one.memory
		}
	}
	return memories, nil
}

func (m *machine) recallEach(ctx context.Context, fingerprints []string) ([]recalled, error) {
	found, err := m.lookUp(ctx, "some", fingerprints)
	each := make([]recalled, len(fingerprints))
	for i, fingerprint := range fingerprints {
		each[i] = found[fingerprint]
	}
	return each, err
}

// lookUp runs one of the modes of memory.awk.
func (m *machine) lookUp(ctx context.Context, mode string, wanted []string) (map[string]recalled, error) {
	cmd := m.historyCommand("look keys up in the history", `cd "$keys_dir" && settle_stage && recall "$1"`, nil, mode)
	cmd.Stdin, cmd.Private = []byte(strings.Join(wanted, "\n")+"\n"), true
	cmd.Bulk = mode == "all" || len(wanted) > manyKeys
	output, err := m.check(ctx, cmd)
	if err != nil {
		return nil, err
	}
	texts := map[string][]string{}
	for entry := range strings.SplitSeq(output, "\n") {
		if fingerprint, text, ok := strings.Cut(entry, " "); ok {
			texts[fingerprint] = append(texts[fingerprint], text)
		}
	}
	found := make(map[string]recalled, len(texts))
	for fingerprint, own := range texts {
		var lines []master.HistoryLine
		// A history that was put back is indexed again, and its old accepts must not follow later revocations.
		seen := map[string]bool{}
		for _, text := range own {
			if line, ok := parseLine(text); ok && !seen[text] {
				lines, seen[text] = append(lines, line), true
			}
		}
		found[strings.Clone(fingerprint)] = recalled{master.Remember(fingerprint, lines), len(own)}
	}
	return found, nil
}

// parseBans reads the output of identity.sh.
func parseBans(output string) (bans []model.Revocation) {
	seen := map[[2]string]bool{}
	for entry := range strings.SplitSeq(output, "\n") {
		text, isBan := strings.CutPrefix(entry, "ban ")
		if line, ok := parseLine(text); isBan && ok && !seen[[2]string{line.ID, line.Old}] {
			seen[[2]string{line.ID, line.Old}] = true
			bans = append(bans, line.Revocation(model.Banned))
		}
	}
	return bans
}
