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
if [ -n "$(daemon_pids)" ]; then echo running; fi

{
	if [ -n "$started" ]; then
		tail -n 200 "$start_log" || :
		if [ "$init" = systemd ]; then journalctl -q --no-pager -o cat -u salt-minion --since "@$started" -n 200 || :; fi
	fi
	tail -c "+$((log_offset + 1))" "$log_file" | tail -n 200
} 2>/dev/null | without_frames >&2
