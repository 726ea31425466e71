#!/bin/sh
# Restarts the minion as systemd would. The test hosts have none, and Salt's init script
# looks for a name that no process has, so its restart would leave two running.
pid=$(cat /var/run/salt-minion.pid) && kill "$pid" || exit
while [ -e "/proc/$pid/root/." ]; do sleep 0.05; done
/etc/init.d/salt-minion start </dev/null >/dev/null 2>&1
