#!/bin/sh
[ "$1" = purge ] || exit 0
update-rc.d @DAEMON@ remove >/dev/null
deb-systemd-helper purge @DAEMON@.service >/dev/null || true
