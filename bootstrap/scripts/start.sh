# shellcheck shell=sh disable=SC2154
# Enables, unblocks and starts the minion, then watches until it has subscribed to
# its masters, has exited, or has had its time. That spares the masters pings that
# would be lost, and shows a crash at once.
service_enable >&2
if [ -n "$restart" ] || [ -z "$(minion_pids)" ]; then
	stop_minion
	rm -f "$block_file"
	private_dir "${start_log%/*}"
	printf 'log_offset=%s\n' "$(stat -c %s "$log_file" 2>/dev/null || echo 0)"
	date +started=%s
	if [ "$init" = systemd ]; then systemctl reset-failed salt-minion 2>/dev/null || :; fi
	if ! service_do start >"$start_log" 2>&1; then
		echo exited=yes
		exit
	fi
else
	rm -f "$block_file"
fi

absent=0 round=0
while [ $((round += 1)) -le 80 ]; do
	# shellcheck disable=SC2126 # grep -c would count each file apart.
	subscribed=$(grep -hEs ":($publish_ports_hex) 01 " /proc/net/tcp /proc/net/tcp6 | wc -l)
	if [ "$subscribed" -ge "$connections" ]; then exit; fi
	sleep 0.1
	[ $((round % 4)) -eq 0 ] || continue
	# One look can miss a daemon that is just forking.
	if [ -n "$(minion_pids)" ]; then absent=0; elif [ $((absent += 1)) -eq 2 ]; then
		echo exited=yes
		exit
	fi
done
