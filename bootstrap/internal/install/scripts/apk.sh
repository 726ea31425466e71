#!/bin/sh
# Alpine, whose own repositories are the only source of Salt for it.
# shellcheck disable=SC2154,SC2086 # Variables come from Job.vars. $extras is a list of checked names.

run_apk() { online apk --no-progress ${insecure:+--no-check-certificate} "$@"; }

host_offers() { run_apk search --exact --all salt-minion 2>/dev/null | sed -n 's/^salt-minion-\([0-9]\)/\1/p'; }

refresh() { patiently run_apk update || tail -n 6 "$log"; }

# apk keeps the constraint that a package was added with, which serves as the pin.
write_pin() { :; }

remove_repository() { :; }

upgrade_system() { must run_apk --update-cache upgrade; }

install_version() { must run_apk add "salt-minion~${version%-r*}" $extras; }

install_extras() { [ -z "$extras" ] || must run_apk add $extras; }

install_files() { patiently run_apk --no-network add "$@" $extras || must run_apk add "$@" $extras; }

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
}
