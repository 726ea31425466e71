#!/bin/sh
[ "$1" = remove ] || exit 0
if [ -d /run/systemd/system ]; then
	deb-systemd-invoke stop @DAEMON@.service >/dev/null || true
else
	invoke-rc.d @DAEMON@ stop || true
fi
