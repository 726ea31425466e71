# shellcheck shell=sh disable=SC2154
# Runs client.py on a named pipe until it is stopped.
trap 'rm -f "$pipe"' EXIT
trap exit TERM
mkfifo -m 600 "$pipe" || exit
# Open for writing too, it has no end between one request and the next.
exec <>"$pipe"
echo listening
act_as_root
salt_python
