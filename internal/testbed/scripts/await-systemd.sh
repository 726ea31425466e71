#!/bin/sh
# Waits for the end of the boot. A unit that fails is left for the test to find.
until [ -S /run/systemd/private ]; do sleep 0.05; done
while :; do
	case $(systemctl is-system-running --wait) in running | degraded) break ;; esac
	sleep 0.05
done
