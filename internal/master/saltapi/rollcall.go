package saltapi

import (
	"context"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
)

// RollCall pings where the user may not ask for versions.
func (m *machine) RollCall(ctx context.Context, ids []string) (map[string]string, error) {
	answers, err := m.Call(ctx, ids, master.VersionFunction)
	if fault.Is(err, fault.APIRefused) {
		answers, err = m.Call(ctx, ids, "test.ping")
	}
	return master.Versions(answers), err
}
