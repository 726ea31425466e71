# shellcheck shell=sh disable=SC2154
# Prints everything that planning needs to know, and changes nothing.
dump_config /etc/salt/minion '/etc/salt/minion.d/*.conf' /etc/salt/grains /etc/salt/minion_id "$journal_file"
# A fall-back must restore our drop-in as it was, comments included.
dump_files "$@"
if service_enabled; then echo enabled=yes; fi

for pid in $(minion_pids); do
	read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
	# shellcheck disable=SC2086 # The start time is the 20th word after the name.
	set -- ${stat##*') '}
	if [ -z "${oldest-}" ] || [ "${20}" -lt "$start_ticks" ]; then oldest=$pid start_ticks=${20}; fi
done
if [ -n "${oldest-}" ]; then
	read -r uptime _ </proc/uptime
	printf 'pid=%s\nstart_ticks=%s\nuptime=%s\n' "$oldest" "$start_ticks" "$uptime"
	date +now=%s.%N
fi
if cd "$pki_dir" 2>/dev/null; then TZ=UTC stat -L -c %n=%y minion.pem minion_master.pub 2>/dev/null || :; fi
