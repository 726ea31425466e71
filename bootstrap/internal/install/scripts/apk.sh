#!/bin/sh
# Alpine, whose own repositories are the only source of Salt for it.
# shellcheck disable=SC2154,SC2034,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

run_apk() { online apk --no-progress ${insecure:+--no-check-certificate} "$@"; }

host_offers() { offers=$(run_apk search --exact --all salt-minion 2>/dev/null | sed -n 's/^salt-minion-\([0-9]\)/\1/p'); }

refresh() { patiently run_apk update || tail -n 6 "$log"; }

# apk keeps the constraint that a package was added with, and applies it at once.
# So the pin is not written before an install, but by loosen after it.
write_pin() { :; }

# loosen holds Salt to the pin and the named packages to nothing, and changes no version.
loosen() {
	[ -n "$pin" ] || pin=${version%%.*}
	[ "$pin" = "${pin%%.*}" ] && held=$pin || held=${version%-r*}
	for name in $(present salt salt-minion); do
		set -- "$@" "$name~$held"
	done
	must run_apk --no-network add "$@"
}

remove_repository() { :; }

upgrade_system() { must run_apk --update-cache upgrade; }

# Alpine's salt-minion accepts any version of salt, which holds its code.
install_version() {
	[ -z "$fetch" ] || return 0
	must run_apk add "salt-minion=$version" "salt=$version" $extras
	loosen
}

install_extras() { [ -z "$extras" ] || must run_apk add $extras; }

# apk ties a package from a file to that file's checksum, which would bar every update of it.
install_files() {
	[ -z "$fetch" ] || return 0
	must cp /etc/apk/world "$run/private/world"
	patiently run_apk --no-network add "$@" $extras || must run_apk add "$@" $extras
	tied=$(awk -F '><' 'FILENAME == ARGV[1] { before[$0] = 1; next }
		NF == 2 && !($0 in before) && $1 != "salt" && $1 != "salt-minion" { print $1 }' "$run/private/world" /etc/apk/world)
	loosen $tied
}

present() {
	for name; do
		apk info --installed "$name" >/dev/null && echo "$name"
	done
}

remove_packages() {
	set -- salt-minion
	[ -n "$shared" ] || set -- "$@" salt
	installed=$(present "$@")
	[ -z "$installed" ] || must run_apk del $installed
	# The master's code must not stay held by the minion's pin.
	[ -z "$shared" ] || must run_apk --no-network add salt
}
