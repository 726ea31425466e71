# shellcheck shell=sh disable=SC2154
# Enables, unblocks and starts the minion, then watches until it has subscribed to
# its masters, has exited, or has had its time. That spares the masters pings that
# would be lost, and shows a crash at once.

# Each of these tables costs the kernel a walk over all its sockets, so no more is read than needed.
subscribed() {
	set -- /proc/net/tcp
	[ ! -e /proc/net/tcp6 ] || set -- "$@" /proc/net/tcp6
	awk -v port=":($publish_ports_hex)\$" -v wanted="$connections" '
		$3 ~ port && $4 == "01" && ++found >= wanted { exit }
		END { exit found < wanted }' "$@"
}

sockets=
sockets_changed() {
	before=$sockets
	read -r sockets </proc/net/sockstat
	[ "$sockets" != "$before" ]
}

# is_alive PID starts no process, unlike daemon_pids. A zombie has no root.
is_alive() { [ -n "$1" ] && [ -e "/proc/$1/root/." ]; }

# With no run to read the fact, it is a failure.
report_exit() {
	echo exited=yes
	[ -z "${unattended-}" ]
	exit
}

# Only once Salt is installed does it show where it looks by default. Without our key it would make its own.
root=$(state_root)
if [ -n "$default_pki_dir" ] && [ "${root:-/etc/salt}/pki/minion" != "$default_pki_dir" ]; then
	echo "this build of Salt looks for its key in ${root:-/etc/salt}/pki/minion; set minion.pki_dir to $default_pki_dir" >&2
	exit 1
fi

# After a boot, a blocked start lingers for some seconds, and must not pass for a running minion.
if [ -n "${unattended-}" ] && [ -e "$block_file" ]; then restart=yes; fi

service_enable >&2
if [ -n "$restart" ] || [ -z "$(daemon_pids)" ]; then
	# A minion that has been stopped must not wait for a salt-call again.
	[ -e "$block_file" ] || [ -z "$(daemon_pids)" ] || await_jobs
	stop_daemon
	# With grains_cache, it would take the grains of its former version and settings from here.
	rm -f "$cache_dir/grains.cache.p"
	lift_block
	printf 'log_offset=%s\n' "$(stat -c %s "$log_file" 2>/dev/null || echo 0)"
	date +started=%s
	if ! start_daemon; then
		report_exit
	fi
else
	lift_block
fi

# The rounds take eight seconds, and are closest while a minion is most likely to get ready.
absent=0 round=0 pause=0.1 watched=''
while [ $((round += 1)) -le 50 ]; do
	if { sockets_changed || [ $((round % 4)) -eq 0 ]; } && subscribed; then exit; fi
	[ $round -le 30 ] || pause=0.25
	sleep $pause
	if [ $((round % 4)) -ne 0 ] || is_alive "$watched"; then continue; fi
	watched=$(daemon_pids | head -n 1)
	# One look can miss a daemon that is just forking.
	if [ -n "$watched" ]; then absent=0; elif [ $((absent += 1)) -eq 2 ]; then
		report_exit
	fi
done
