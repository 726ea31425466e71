# shellcheck shell=sh disable=SC2154
# Tries what a minion does to reach its masters. The arguments are HOST PORT pairs.
# The minion's last words go to stderr.
port_closed() {
	if command -v bash >/dev/null; then
		# shellcheck disable=SC2016 # bash expands these.
		! timeout 4 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2"
	elif command -v nc >/dev/null; then
		! nc -z -w 4 "$1" "$2"
	else
		false
	fi
}

unresolved() {
	case $1 in *:*) false ;; *[!0-9.]*) command -v getent >/dev/null && ! timeout 20 getent hosts "$1" >/dev/null ;; *) false ;; esac
}

while [ $# -ge 2 ]; do
	if unresolved "$1"; then
		printf 'unresolved %s\n' "$1"
	elif port_closed "$1" "$2" 2>/dev/null; then
		printf 'closed %s port %s\n' "$1" "$2"
	fi &
	shift 2
done
wait
pids=$(daemon_pids)
now=$(date +%s) age=0
read -r uptime _ </proc/uptime
for pid in $pids; do
	read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
	# shellcheck disable=SC2086 # The start time is the 20th word after the name.
	set -- ${stat##*') '}
	[ $((${uptime%.*} - ${20} / 100)) -le $age ] || age=$((${uptime%.*} - ${20} / 100))
done
if [ -n "$pids" ]; then echo "running $age"; fi

# A minion writes a file for each job before it runs it. Some file systems count no blocks, or no inodes.
# Root may also use the blocks that are reserved.
if [ -n "$minion_user" ]; then free_blocks=%a; else free_blocks=%f; fi
for dir in "$cache_dir/proc" "$cache_dir" "$sock_dir"; do
	# shellcheck disable=SC2046 # Four numbers.
	set -- $(stat -f -c "%b $free_blocks %c %d" "$dir" 2>/dev/null)
	if [ $# -eq 4 ] && { [ "$1" != 0 ] && [ "$2" = 0 ] || { [ "$3" != 0 ] && [ "$4" = 0 ]; }; }; then
		printf 'full %s\n' "$dir"
		break
	fi
done

# present_log prints what the minion has logged about its present state. One that cannot sign in
# says so at each try, so a line is stale once it is older than some minutes, than the process, or than the keys.
present_log() {
	since=$((now - 600))
	[ -z "$pids" ] || [ $age -ge 600 ] || since=$((now - age - 1))
	for written in $(stat -L -c %Z "$pki_dir/minion_master.pub" "$sign_key_file"); do
		[ "$written" -lt $since ] || since=$((written + 1))
	done
	tail -c 1000000 "$log_file" | awk -v since="$(unset TZ && date -d "@$since" '+%Y-%m-%d %H:%M:%S')" '
		/^[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9][ T]/ { present = (substr($0, 1, 10) " " substr($0, 12, 8)) >= since }
		present'
}

# config_error shows what a minion prints before it has a log, which an init script throws away.
config_error() {
	python=/opt/saltstack/salt/bin/python3
	[ -x $python ] || python=python3
	$python -I -c 'import importlib.util as util
if util.find_spec("salt"): import salt.config; salt.config.minion_config("/etc/salt/minion")' 2>&1
}

{
	if [ -n "$started" ]; then
		tail -n 200 "$start_log" || :
		if [ "$init" = systemd ]; then journalctl -q --no-pager -o cat -u salt-minion --since "@$started" -n 200 || :; fi
		logged=$(tail -c "+$((log_offset + 1))" "$log_file" | tail -n 200)
	else
		logged=$(present_log | tail -n 200)
	fi
	if [ -n "$logged" ]; then
		printf '%s\n' "$logged"
	elif [ -n "$started" ] && [ -z "$pids" ] && [ "$init" != systemd ]; then
		config_error
	fi
} 2>/dev/null | without_frames >&2
