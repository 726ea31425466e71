# shellcheck shell=sh disable=SC2154
# Runs client.py on a named pipe until it is stopped.
trap 'rm -f "$pipe"' EXIT
trap exit TERM
mkfifo -m 600 "$pipe" || exit
# Open for writing too, it has no end between one request and the next.
exec <>"$pipe"
# Like every script, this one keeps its shell's lock, so it must not idle on once that shell has gone.
{
	until interrupted; do sleep 1; done
	rm -f "$pipe"
	kill 0
} </dev/null >/dev/null 2>&1 &
trap 'rm -f "$pipe"; kill $! 2>/dev/null' EXIT
echo listening
act_as_root
salt_python
# Python cannot tell a stopped master from any other failure.
master_running || echo stopped=yes
