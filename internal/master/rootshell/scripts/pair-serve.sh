# shellcheck shell=sh disable=SC2154
# Restarts the master with the new pair. A running master holds its private key in memory but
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

expect_rotation
if [ "$(serves)" = new ] && master_running; then exit; fi
had_served=$(serves)
touch "$restarting_file"
rm -f "$refused_file"
if restart_with new; then
	rm -f "$restarting_file"
	exit
fi
# The run may be gone by now, so the master does not wait for it to go back.
# Minions that trust the new key already would gain nothing from that.
if [ "$had_served" != new ]; then
	restart_with former || :
	mv -f "$restarting_file" "$refused_file"
	flush "$state"
fi
exit 1
