# shellcheck shell=sh
# The salt-minion service under systemd, OpenRC and plain init scripts.

if [ -d /run/systemd/system ]; then
	init=systemd
elif [ -d /run/openrc ] && command -v rc-service >/dev/null; then
	init=openrc
else
	init=sysv
fi

service_do() {
	case $init in
	systemd) systemctl "$1" salt-minion ;;
	openrc) rc-service salt-minion "$1" ;;
	sysv) /etc/init.d/salt-minion "$1" ;;
	esac
}

service_enabled() {
	case $init in
	systemd) systemctl -q is-enabled salt-minion 2>/dev/null ;;
	openrc) set -- /etc/runlevels/*/salt-minion && [ -e "$1" ] ;;
	sysv) set -- /etc/rc[2-5].d/S??salt-minion && [ -e "$1" ] ;;
	esac
}

service_enable() {
	if service_enabled; then return; fi
	case $init in
	systemd) systemctl enable salt-minion ;;
	openrc) rc-update add salt-minion default ;;
	sysv)
		if command -v update-rc.d >/dev/null; then
			update-rc.d salt-minion defaults && update-rc.d salt-minion enable
		else
			chkconfig --add salt-minion && chkconfig salt-minion on
		fi
		;;
	esac
}

service_disable() {
	service_enabled || return 0
	case $init in
	systemd) systemctl disable salt-minion ;;
	openrc)
		for link in /etc/runlevels/*/salt-minion; do
			rc-update del salt-minion "$(basename "${link%/*}")"
		done
		;;
	sysv) if command -v update-rc.d >/dev/null; then update-rc.d salt-minion disable; else chkconfig salt-minion off; fi ;;
	esac
}

# minion_pids prints the daemon and its jobs. A minion in a container, or a second
# one with another configuration directory, is not ours.
minion_pids() (
	# shellcheck disable=SC2013 # These paths hold no blanks.
	for file in $(grep -ls salt-minion /proc/[0-9]*/cmdline); do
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
		case /${1-} in */salt-minion) echo "${process#/proc/}" ;; esac
	done
)

# end_minions SIGNAL TENTHS signals every minion process and waits for them to go.
end_minions() {
	tenths=$2
	pids=$(minion_pids)
	# shellcheck disable=SC2086 # A list of numbers.
	[ -z "$pids" ] || kill -s "$1" $pids 2>/dev/null || :
	while [ -n "$pids" ]; do
		[ $((tenths -= 2)) -ge 0 ] || return 1
		sleep 0.2
		pids=$(minion_pids)
	done
}

# Salt's unit ends only the main process, and a surviving job still holds the old key.
stop_minion() {
	if [ "$init" != sysv ] || [ -n "$(minion_pids)" ]; then service_do stop >/dev/null 2>&1 || :; fi
	end_minions TERM 70 || end_minions KILL 100 || end_minions KILL 100 || {
		echo "minion processes survive SIGKILL: $pids" >&2
		exit 1
	}
	# OpenRC does not start a service that it still takes for started.
	if [ "$init" = openrc ]; then service_do zap >/dev/null 2>&1 || :; fi
}
