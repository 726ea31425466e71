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

// RollCaller is a Master that can ask any number of minions with one job. The rule of Bus holds for it too.
type RollCaller interface {
	// RollCall maps the ids that answered to their versions. A version that cannot be had is empty.
	RollCall(ctx context.Context, ids []string) (map[string]string, error)
}

// ContactLog is a Master that can read what Salt has recorded of its minions. It asks no minion.
type ContactLog interface {
	// LastHeard returns when each id last asked for its pillar or returned a job, by the master's clock.
	LastHeard(ctx context.Context, ids []string) (map[string]time.Time, error)
	// Placed returns when each id's accepted file was last moved, copied or changed. Unlike Written, no copy can set it back.
	Placed(ctx context.Context, ids []string) (map[string]time.Time, error)
	// CachedVersions returns the version that each id gave when it last asked for its pillar.
	CachedVersions(ctx context.Context, ids []string) (map[string]string, error)
}

var reportedVersion = regexp.MustCompile(`^\d{4}[\w.+~-]{0,40}$`)

// Versions reads what minions gave as their versions. They may send anything, and what is no version becomes empty.
func Versions(answers map[string]json.RawMessage) map[string]string {
	versions := make(map[string]string, len(answers))
	for id, answer := range answers {
		var text string
		if json.Unmarshal(answer, &text) != nil || !reportedVersion.MatchString(text) {
			text = ""
		}
		versions[id] = saltversion.Clean(text)
	}
	return versions
}
