# shellcheck shell=sh disable=SC2154
# Runs client.py on a named pipe, under the Python of the salt command, until it is stopped.
python=$(sed -n '1s/^#! *\(.*python.*\)/\1/p;q' "$(command -v salt)")
# Salt's own packages start it from a shell script.
[ -n "$python" ] || python=/opt/saltstack/salt/bin/python3
trap 'rm -f "$pipe"' EXIT
trap exit TERM
mkfifo -m 600 "$pipe" || exit
# Open for writing too, it has no end between one request and the next.
exec <>"$pipe"
echo listening
# shellcheck disable=SC2086 # A #! line may hold an argument.
$python -c "$program" /etc/salt/master
