# shellcheck shell=sh disable=SC2154
# Runs fire.py under the Python that Salt is installed in.
python=/opt/saltstack/salt/bin/python3
[ -x "$python" ] || python=$(sed -n '1s/^#! *//p' "$(command -v salt)")
# shellcheck disable=SC2086 # A #! line may hold an argument.
exec $python -c "$program" /etc/salt/master
