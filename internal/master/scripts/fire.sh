# shellcheck shell=sh disable=SC2154
# Runs fire.py on a named pipe, under the Python that Salt is installed in, until it is stopped.
python=/opt/saltstack/salt/bin/python3
[ -x "$python" ] || python=$(sed -n '1s/^#! *//p' "$(command -v salt)")
trap 'rm -f "$pipe"' EXIT
trap exit TERM
mkfifo -m 600 "$pipe" || exit
# Open for writing too, it has no end between one batch and the next.
exec <>"$pipe"
echo listening
# shellcheck disable=SC2086 # A #! line may hold an argument.
$python -c "$program" /etc/salt/master
