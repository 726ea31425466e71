#!/bin/sh
### BEGIN INIT INFO
# Provides:          @DAEMON@
# Required-Start:    $remote_fs $network
# Required-Stop:     $remote_fs $network
# Default-Start:     2 3 4 5
# Default-Stop:      0 1 6
# Short-Description: @DAEMON@
### END INIT INFO
[ -x /usr/bin/@DAEMON@ ] || exit 0

running() {
	pid=$(cat /var/run/@DAEMON@.pid 2>/dev/null) && grep -qas @DAEMON@ "/proc/$pid/cmdline"
}
start() {
	running || /usr/bin/@DAEMON@ -d </dev/null
}
stop() {
	running || return 0
	kill "$pid"
	while grep -qas @DAEMON@ "/proc/$pid/cmdline"; do sleep 0.05; done
}

case $1 in
start) start ;;
stop) stop ;;
restart | force-reload) stop && start ;;
status) running || exit 3 ;;
*) exit 2 ;;
esac
