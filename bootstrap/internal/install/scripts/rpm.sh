#!/bin/sh
# What dnf, yum and zypper share.
# shellcheck disable=SC2154,SC2086 # Variables come from job.vars. $extras is a list of checked names.

key_file=/etc/pki/rpm-gpg/saltstrap.asc
# The keys that rpm did not have before, so that only those are removed again.
imported_file=/etc/pki/rpm-gpg/saltstrap.imported

rpm_keys() { rpm -q gpg-pubkey | grep '^gpg-pubkey-'; }

import_keys() {
	printf '%s' "$keys" | put "$key_file" || exit
	before=$(rpm_keys)
	must rpm --import "$key_file"
	rpm_keys | grep -Fxv "${before:-none}" >>"$imported_file"
}

remove_repository() {
	if [ -e "$imported_file" ]; then
		for key in $(rpm_keys | grep -Fxf "$imported_file"); do
			must rpm -e "$key"
		done
	fi
	rm -f "$source_file" "$key_file" "$imported_file"
}

present() {
	for name; do
		rpm -q --quiet --whatprovides "$name" && echo "$name"
	done
}

install_extras() { [ -z "$extras" ] || install_names $extras; }

# rpm alone needs no network. The manager is asked only for what rpm finds missing.
# The operator vouches for the files, and rpm may not know the key that signed them.
install_files() {
	install_extras
	set -- rpm -U ${fetch:+--test} --nosignature --oldpackage --replacepkgs "$@"
	patiently "$@" && return
	missing=$(awk '/ is needed by / && !/ is needed by \(installed\)/ { print $1 }' "$log" | sort -u)
	[ -n "$missing" ] || die "$(tail -n 60 "$log")"
	grep ' is needed by ' "$log" >"$run/private/missing"
	(install_names $missing) || die "$(cat "$run/private/missing")"
	[ -n "$fetch" ] || must "$@"
}

remove_packages() {
	set -- salt-minion
	[ -n "$shared" ] || set -- "$@" salt
	installed=$(rpm -q --qf '%{NAME}\n' "$@" | grep -v ' ' | sort -u)
	[ -z "$installed" ] || must rpm -e --allmatches $installed
}
