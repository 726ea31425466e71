#!/bin/sh
# Enables and starts the daemon, as debhelper's scripts in Salt's packages do.
set -e
[ "$1" = configure ] || exit 0
action=start
[ -z "$2" ] || action=restart

update-rc.d @DAEMON@ defaults >/dev/null
deb-systemd-helper unmask @DAEMON@.service >/dev/null || true
if deb-systemd-helper --quiet was-enabled @DAEMON@.service; then
	deb-systemd-helper enable @DAEMON@.service >/dev/null || true
fi
if [ -d /run/systemd/system ]; then
	systemctl --system daemon-reload >/dev/null || true
	deb-systemd-invoke "$action" @DAEMON@.service >/dev/null || true
else
	invoke-rc.d @DAEMON@ "$action" || true
fi
