# shellcheck shell=sh disable=SC2154,SC2034
# Starts salt-syndic afresh, and waits until it has subscribed to a master, which it does once signed in.
daemon=salt-syndic

stop_daemon
offset=$(stat -c %s "$syndic_log" 2>/dev/null || echo 0)
absent=0 deadline=$(($(date +%s) + 60))
if start_daemon; then
	# With no run, its key may be pending, and there is nobody to tell.
	[ -z "${unattended-}" ] || exit 0
	# One look can miss a daemon that is just forking.
	while [ $absent -lt 2 ] && [ "$(date +%s)" -lt $deadline ]; do
		sleep 0.5
		pids=$(daemon_pids)
		if [ -z "$pids" ]; then absent=$((absent + 1)); elif has_subscribed 1; then exit; else absent=0; fi
	done
fi
{ cat "$start_log" && tail -c "+$((offset + 1))" "$syndic_log"; } 2>/dev/null | tail -n 200 | without_frames >&2
exit 1
