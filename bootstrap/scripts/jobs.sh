# shellcheck shell=sh disable=SC2154
# The minion's jobs. Each has a file in its cache, in MessagePack, named after the job id.

# running_jobs prints the process, function and id of each.
running_jobs() {
	for file in "$cache_dir"/proc/*; do
		[ -f "$file" ] || continue
		job=$(od -An -v -tu1 -N65536 "$file" 2>/dev/null | awk '
			{ for (i = 1; i <= NF; i++) byte[++n] = $i }
			# value returns the place after a key of three letters.
			function value(a, b, c,    i) {
				for (i = 1; i < n; i++) if (byte[i] == 163 && byte[i + 1] == a && byte[i + 2] == b && byte[i + 3] == c) return i + 4
			}
			END {
				if (!(at = value(112, 105, 100))) exit # pid
				if (byte[at] < 128) pid = byte[at]
				else for (size = byte[at] == 204 ? 1 : byte[at] == 205 ? 2 : 4; size--;) pid = pid * 256 + byte[++at]
				at = value(102, 117, 110) # fun
				size = byte[at] == 217 ? byte[++at] : byte[at] >= 160 && byte[at] < 192 ? byte[at] - 160 : 0
				while (size--) name = name sprintf("%c", byte[++at] + 0)
				printf "%d %s\n", pid, name ~ /^[A-Za-z0-9_.]+$/ ? name : "unknown"
			}')
		# A killed job leaves its file, and another program may have its number by now.
		if [ -n "$job" ] && grep -qs salt "/proc/${job% *}/cmdline"; then echo "$job ${file##*/}"; fi
	done
}

# await_jobs [or-give-up] waits up to $job_wait seconds, then reports the jobs that a stop will end.
await_jobs() {
	jobs=$(running_jobs)
	[ -n "$jobs" ] || return 0
	echo "waiting up to $job_wait s for running jobs" >&2
	deadline=$(($(date +%s) + job_wait))
	while [ -n "$jobs" ] && [ "$(date +%s)" -lt $deadline ]; do
		sleep 0.5
		if [ $# -gt 0 ] && interrupted; then
			echo interrupted=yes
			exit
		fi
		jobs=$(running_jobs)
	done
	# A salt-call is no process of the minion's, and runs on.
	for pid in $(daemon_pids); do
		echo "$jobs" | awk -v pid="$pid" '$1 == pid { print "ended " $3 "=" $2 }'
	done
}
