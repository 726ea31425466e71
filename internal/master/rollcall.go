package master

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"saltstrap/internal/saltversion"
)

// VersionFunction is the Salt function with which a minion tells the version that it runs.
const VersionFunction = "test.version"

// Contact is what a master has recorded of one minion, by its own clock.
type Contact struct {
	Written time.Time `json:"written,omitzero"`
	// Written and Placed are as in KeyStore, but Placed is zero on a master that would not have recorded a contact since.
	Placed time.Time `json:"placed,omitzero"`
	// Heard is when the minion last asked for its pillar or returned a job, if ever.
	Heard time.Time `json:"heard,omitzero"`
}

// ContactLog is a Master that can read what Salt has recorded of its minions. It asks no minion.
type ContactLog interface {
	Contacts(ctx context.Context, ids []string) (map[string]Contact, error)
	// CachedVersions returns the version that each id gave when it last asked for its pillar.
	CachedVersions(ctx context.Context, ids []string) (map[string]string, error)
}

var reportedVersion = regexp.MustCompile(`^\d{4}[\w.+~-]{0,40}$`)

// Versions reads what minions gave as their versions. They may send anything, and what is no version becomes empty.
func Versions(answers map[string]json.RawMessage) map[string]string {
	versions := make(map[string]string, len(answers))
	known := map[string]string{} // A fleet has few.
	for id, answer := range answers {
		if _, found := known[string(answer)]; !found {
			known[string(answer)] = readVersion(answer)
		}
		versions[id] = known[string(answer)]
	}
	return versions
}

func readVersion(answer json.RawMessage) string {
	var text string
	if json.Unmarshal(answer, &text) != nil || !reportedVersion.MatchString(text) {
		return ""
	}
	return saltversion.Clean(text)
}
