# shellcheck shell=sh disable=SC2154
# Restarts the master with the pair $role. A running master holds its private key in memory but
# reads the public one at each sign-in, so the files change only while it is stopped.
start_log=/run/saltstrap/master-start.log

# Links and renames need no disk space.
place_pair() {
	for file in "$state/$1"/*; do
		# shellcheck disable=SC3013 # Every shell has -ef.
		if [ "$file" -ef "$pki_dir/${file##*/}" ]; then continue; fi
		ln -f "$file" "$state/next" && mv -f "$state/next" "$pki_dir/${file##*/}" || return
	done
	flush "$pki_dir"
}

await_master() {
	absent=0 round=0
	until master_running; do
		[ $((round += 1)) -le 600 ] || return
		sleep 0.2
		[ $((round % 5)) -eq 0 ] || continue
		# One look can miss a daemon that is just forking.
		if [ -n "$(daemon_pids)" ]; then absent=0; elif [ $((absent += 1)) -eq 2 ]; then return 1; fi
	done
}

restart_with() {
	rm -f "$serves_file"
	flush "$state"
	stop_daemon
	if master_running; then
		echo "its publish port stays open after salt-master was stopped" >&2
		return 1
	fi
	place_pair "$1" || return
	logged=$(stat -c %s "$log_file" 2>/dev/null || echo 0)
	if ! start_daemon </dev/null || ! await_master; then
		tail -c +$((logged + 1)) "$log_file" 2>/dev/null | cat "$start_log" - | tail -n 5 >&2
		return 1
	fi
	echo "$1" >"$serves_file"
	flush "$serves_file" "$state"
}

if [ "$role" = former ]; then
	[ -d "$state" ] || exit 0
	[ ! -e "$state/committed" ] || changed
fi
expect_rotation
if [ "$(serves)" = "$role" ] && master_running; then exit; fi
restart_with "$role" && exit
# The run may be gone by now, so the master does not wait for it to go back.
[ "$role" = former ] || restart_with former
exit 1
