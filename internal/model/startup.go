package model

import (
	"time"

	"saltstrap/internal/saltconf"
)

// StartupDelay is the longest that random_startup_delay lets a minion sleep as it starts.
// It sleeps once for each master that it talks to at the same time.
func StartupDelay(config saltconf.Config) time.Duration {
	sleeps := 1
	if config.String("master_type", "str") == "str" {
		sleeps = max(len(saltconf.Strings(config.Settings["master"])), 1)
	}
	return time.Duration(sleeps*max(config.Int("random_startup_delay", 0), 0)) * time.Second
}
