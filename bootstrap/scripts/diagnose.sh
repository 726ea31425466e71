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
if [ -n "$pids" ]; then echo running; fi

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
	fi
	logged=$(tail -c "+$((log_offset + 1))" "$log_file" | tail -n 200)
	if [ -n "$logged" ]; then
		printf '%s\n' "$logged"
	elif [ -n "$started" ] && [ -z "$pids" ] && [ "$init" != systemd ]; then
		config_error
	fi
} 2>/dev/null | without_frames >&2
