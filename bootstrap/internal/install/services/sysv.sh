#!/bin/sh
# Written by saltstrap, because Salt came without an init script.
# chkconfig: 2345 97 04
# description: Salt minion
### BEGIN INIT INFO
# Provides:          salt-minion
# Required-Start:    $remote_fs $network
# Required-Stop:     $remote_fs $network
# Default-Start:     2 3 4 5
# Default-Stop:      0 1 6
# Short-Description: Salt minion
### END INIT INFO

pidfile=/var/run/salt-minion.pid

# A stale file may name a process that is now something else.
running() {
	pid=$(cat "$pidfile" 2>/dev/null) && grep -Eqs 'salt-minion|Minion' "/proc/$pid/cmdline"
}

start() {
	running && return
	rm -f "$pidfile"
	/usr/bin/salt-minion --daemon </dev/null
}

stop() {
	running || return 0
	kill "$pid"
	tenths=300
	while running && [ $((tenths -= 1)) -gt 0 ]; do
		sleep 0.1
	done
	! running || kill -KILL "$pid"
	rm -f "$pidfile"
}

case ${1:-} in
start) start ;;
stop) stop ;;
restart | force-reload) stop && start ;;
status) running || exit 3 ;;
*)
	echo "usage: $0 start|stop|restart|force-reload|status" >&2
	exit 2
	;;
esac
