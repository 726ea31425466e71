# shellcheck shell=sh disable=SC2154
# The service named by $daemon, under systemd, OpenRC and plain init scripts.
daemon=salt-minion

if [ -d /run/systemd/system ]; then
	init=systemd
elif [ -d /run/openrc ] && command -v rc-service >/dev/null; then
	init=openrc
else
	init=sysv
fi

service_do() {
	case $init in
	systemd) systemctl "$1" "$daemon" ;;
	openrc) rc-service "$daemon" "$1" ;;
	sysv) "/etc/init.d/$daemon" "$1" ;;
	esac
}

service_enabled() {
	case $init in
	systemd) systemctl -q is-enabled "$daemon" 2>/dev/null ;;
	openrc) set -- /etc/runlevels/*/"$daemon" && [ -e "$1" ] ;;
	sysv) set -- /etc/rc[2-5].d/S??"$daemon" && [ -e "$1" ] ;;
	esac
}

service_enable() {
	if service_enabled; then return; fi
	case $init in
	systemd) systemctl enable "$daemon" ;;
	openrc) rc-update add "$daemon" default ;;
	sysv)
		if command -v update-rc.d >/dev/null; then
			update-rc.d "$daemon" defaults && update-rc.d "$daemon" enable
		else
			chkconfig --add "$daemon" && chkconfig "$daemon" on
		fi
		;;
	esac
}

service_disable() {
	service_enabled || return 0
	case $init in
	systemd) systemctl disable "$daemon" ;;
	openrc)
		for link in /etc/runlevels/*/"$daemon"; do
			rc-update del "$daemon" "$(basename "${link%/*}")"
		done
		;;
	sysv) if command -v update-rc.d >/dev/null; then update-rc.d "$daemon" disable; else chkconfig "$daemon" off; fi ;;
	esac
}

# daemon_pids prints the daemon and its jobs. One in a container, or a second
# one with another configuration directory, is not ours.
daemon_pids() (
	# shellcheck disable=SC2013 # These paths hold no blanks.
	for file in $(grep -ls "$daemon" /proc/[0-9]*/cmdline); do
		process=${file%/cmdline}
		# shellcheck disable=SC3013 # Every shell has -ef.
		[ "$process/root" -ef / ] || continue
		words=$(tr '\0' ' ' 2>/dev/null <"$file") || continue
		case $words in
		*' -c /etc/salt '* | *' --config-dir'?'/etc/salt '*) ;;
		*' -c '* | *' --config-dir'*) continue ;;
		esac
		set -f
		# shellcheck disable=SC2086 # Splitting is the point.
		set -- $words
		[ $# -gt 0 ] || continue
		case ${1##*/} in *python*)
			shift
			while [ $# -gt 1 ] && [ "${1#-}" != "$1" ]; do shift; done
			;;
		esac
		case /${1-} in */"$daemon") echo "${process#/proc/}" ;; esac
	done
)

# end_processes SIGNAL TENTHS signals every process of the daemon and waits for them to go.
end_processes() {
	tenths=$2
	pids=$(daemon_pids)
	# shellcheck disable=SC2086 # A list of numbers.
	[ -z "$pids" ] || kill -s "$1" $pids 2>/dev/null || :
	while [ -n "$pids" ]; do
		[ $((tenths -= 2)) -ge 0 ] || return 1
		sleep 0.2
		pids=$(daemon_pids)
	done
}

# Salt's unit ends only the main process, and a surviving job still holds the old key.
stop_daemon() {
	if [ "$init" != sysv ] || [ -n "$(daemon_pids)" ]; then service_do stop >/dev/null 2>&1 || :; fi
	end_processes TERM 70 || end_processes KILL 100 || end_processes KILL 100 || {
		echo "processes of $daemon survive SIGKILL: $pids" >&2
		exit 1
	}
	# OpenRC does not start a service that it still takes for started.
	if [ "$init" = openrc ]; then service_do zap >/dev/null 2>&1 || :; fi
}

# start_daemon leaves what the service says in $start_log.
start_daemon() {
	(umask 077 && mkdir -p "${start_log%/*}")
	if [ "$init" = systemd ]; then systemctl reset-failed "$daemon" 2>/dev/null || :; fi
	service_do start >"$start_log" 2>&1
}
