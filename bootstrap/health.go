package bootstrap

import (
	"context"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/fault"
)

const (
	healthTimeout = 10 * time.Minute
	// saidNo is the exit status of salt-call.sh for a check that returned False.
	saidNo = 76
)

func (h *Host) checkHealth(ctx context.Context, function []string) error {
	cmd := h.saltCall("check the minion's health", function)
	cmd.Timeout, cmd.TailOnly = healthTimeout, true
	cmd.Vars["is_check"] = "yes"
	// A check that an interrupt cut short would take a good change back.
	cmd.Interrupt = make(chan struct{})
	if !strings.HasPrefix(function[0], "state.") {
		// The minion's configuration may name an outputter that spells False in another way.
		cmd.Args = append(slices.Clip(function), "--out=nested")
	}
	result, err := h.shell.Run(ctx, cmd)
	failed := func(how string) error {
		return fault.New(fault.Unhealthy, "the health check %s %s", function[0], how).
			WithHint("try it with salt-call on the host, mend what it reports, then run again")
	}
	switch {
	case err != nil:
		return err
	case result.Status == saidNo:
		return failed("returned False")
	case result.Status != 0:
		return failed("failed: " + whatFailed(result))
	}
	return nil
}
