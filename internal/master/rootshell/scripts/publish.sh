# shellcheck shell=sh disable=SC2154
# Runs a Salt function on a list of minions, printing each answer as it comes.
if ! master_running; then
	echo stopped=yes
	exit 0
fi
[ "$1" != test.ping ] || act_as_root
PYTHONUNBUFFERED=1 exec salt --show-jid --out=json --out-indent=-1 -t "$wait_seconds" -L "$ids" "$@"
