package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/text"
)

// noteLikelyMistakes notes the ids to retire that no master knows, or that are still in the map.
func (r *Run) noteLikelyMistakes(ctx context.Context, masters []string) {
	var accepted []string
	for _, h := range r.hosts {
		switch {
		case h.Result == Unchanged && len(h.Notes) == 0:
			if accepted == nil {
				accepted, _ = r.shared.Masters.Accepted(ctx, masters) // It serves only the suggestion.
			}
			note := "no such key on " + strings.Join(masters, ", ")
			if likely := text.Likely(h.ID(), slices.Values(accepted)); likely != "" {
				note += fmt.Sprintf("; did you mean %s?", likely)
			}
			h.Note(note)
		case h.Result == Changed && r.mapped[h.ID()]:
			h.Note("it is still in the map: any other master keeps its key, and apply may register it again; " +
				"to remove the host: saltstrap destroy " + h.ID())
		}
	}
}
