# shellcheck shell=sh disable=SC2154

# count_daemons PID... prints how many minions these processes belong to. It leaves out a job that has
# outlived its minion, and whatever has only just started, since that may be about to exit.
count_daemons() (
	read -r uptime _ </proc/uptime
	all=" $* " roots=
	for pid; do
		read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
		# shellcheck disable=SC2086 # After the name, the parent is the 2nd word and the start time the 20th.
		set -- ${stat##*') '}
		case $all in *" $2 "*) continue ;; esac
		[ $((${uptime%.*} - ${20} / 100)) -lt 10 ] || roots="$roots $pid"
	done
	# shellcheck disable=SC2086 # A list of numbers.
	set -- $roots
	count=$#
	if [ $count -gt 1 ]; then
		jobs=$(running_jobs)
		for pid; do
			# Where Salt can set a process's title, that of a job or engine says so.
			if echo "$jobs" | grep -q "^$pid " || grep -qsE '_thread_|ProcessPayload|Schedule|Engine' "/proc/$pid/cmdline"; then
				count=$((count - 1))
			fi
		done
	fi
	echo "$count"
)
