package bootstrap

import (
	"context"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/posixsh"
)

const healthTimeout = 10 * time.Minute

func (h *Host) checkHealth(ctx context.Context, function []string) error {
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "check the minion's health", Script: `salt-call --retcode-passthrough --no-color --out=nested "$@"`, Args: function,
		Timeout: healthTimeout, TailOnly: true,
	})
	failed := func(how string) error {
		return fault.New(fault.Unhealthy, "the health check %s %s", function[0], how).WithHint("try it with salt-call on the host, mend what it reports, then run again")
	}
	switch {
	case err != nil:
		return err
	case result.Status != 0:
		return failed("failed: " + result.Tail(8))
	// salt-call exits 0 when a function such as service.status answers no.
	case strings.HasSuffix("\n"+strings.TrimSpace(result.Stdout), "\nlocal:\n    False"):
		return failed("returned False")
	}
	return nil
}
