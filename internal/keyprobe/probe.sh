# shellcheck shell=sh disable=SC2154
# Given: daemon, and put.

# place_probe DIR writes what served_key needs there: $probe, and the public keys $from and $to.
place_probe() {
	put "$1/probe.py" 600 "$probe"
	put "$1/former.pub" 600 "$from"
	put "$1/new.pub" 600 "$to"
}

# served_key DIR UNTIL SECONDS HOST PORT... runs probe.py, which says what it prints.
served_key() {
	python=$(sed -n '1s/^#! *\(.*python.*\)/\1/p;q' "$(command -v "$daemon")" 2>/dev/null) || :
	# Salt's own packages start it from a shell script. A #! line may hold an argument.
	${python:-/opt/saltstack/salt/bin/python3} "$1/probe.py" "$daemon" "$@" </dev/null
}
