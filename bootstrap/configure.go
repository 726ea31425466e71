package bootstrap

import (
	"context"

	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
)

func (h *Host) configure(ctx context.Context, setup model.Setup) error {
	// Other users of Salt's libraries expect to read the configuration.
	mode := "644"
	if saltconf.MentionsSecret(setup.DropIn) {
		mode = "600"
	}
	// The planner has seen that it parses.
	h.config, _ = h.facts.Config.With(dropInFile, setup.DropIn).Resolve()
	return h.run(ctx, "write the configuration", script("configure"), map[string]string{
		"drop_in_mode": mode, "drop_in": setup.DropIn, "master_key": keyFile(setup.MasterKey), "sign_key": keyFile(setup.SignKey),
	})
}
