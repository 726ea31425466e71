# shellcheck shell=sh disable=SC2154
# The host's own evidence that the minion works. A minion subscribes to a master only once that has accepted its key.
steady=0 absent=0 deadline=$(($(date +%s) + patience))
while [ $steady -lt 3 ]; do
	pids=$(daemon_pids)
	if has_subscribed "$connections"; then
		steady=$((steady + 1)) absent=0
	else
		steady=0
		if [ -z "$pids" ]; then absent=$((absent + 1)); else absent=0; fi
		# After a reboot, the minion may start a little later than we do.
		[ $absent -lt 8 ] && [ "$(date +%s)" -lt $deadline ] || exit 1
	fi
	sleep 1
done
