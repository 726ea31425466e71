#!/bin/sh
# What dnf, yum and zypper share.
# shellcheck disable=SC2154,SC2034,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

key_file=/etc/pki/rpm-gpg/saltstrap.asc
# The keys that rpm did not have before, so that only those are removed again.
imported_file=/etc/pki/rpm-gpg/saltstrap.imported

# without_waiting runs a program, and ends it as soon as it blocks on a file lock. dnf5 and rpm 6 have no option for
# that, and would wait without a limit and through an interrupt. They take their locks before they change anything.
without_waiting() {
	(use_proxy && exec "$@") &
	worker=$!
	while kill -0 $worker 2>/dev/null; do
		if grep -Eqs "^[0-9]+: +-> +POSIX +[A-Z]+ +[A-Z]+ +$worker " /proc/locks; then
			kill -KILL $worker
			wait $worker 2>/dev/null
			echo "the package database is locked by another program"
			return 1
		fi
		sleep 0.1
	done
	wait $worker
}

run_rpm() { without_waiting rpm "$@"; }

rpm_keys() { rpm -q gpg-pubkey | grep '^gpg-pubkey-'; }

import_keys() {
	printf '%s' "$keys" | put "$key_file" || exit
	before=$(rpm_keys)
	must run_rpm --import "$key_file"
	rpm_keys | grep -Fxv "${before:-none}" >>"$imported_file"
}

remove_repository() {
	if [ -e "$imported_file" ]; then
		for key in $(rpm_keys | grep -Fxf "$imported_file"); do
			must run_rpm -e "$key"
		done
	fi
	rm -f "$source_file" "$key_file" "$imported_file"
	enforce_pin
}

# The pin is a comment in our repository's file, so that it is saved and restored with it. enforce_pin applies it to all repositories.
current_pin() { sed -n 's/^# Pin: //p' "$source_file" 2>/dev/null; }

write_pin() {
	[ -e "$source_file" ] || return 0
	release=${version#*:}
	[ "$pin" = "${pin%%.*}" ] && held=$pin || held=${release%-*}
	entry=$(grep -v -e '^# Pin: ' -e '^includepkgs=' "$source_file")
	{ printf '%s\n# Pin: %s\n' "$entry" "$held" && pin_options; } | put "$source_file" || exit
	enforce_pin
}

# Earlier releases pinned Salt only in our own repository. A minion that has moved past that pin keeps its line.
mend_sources() {
	version=$(installed_version)
	grep -Fq "salt-$version " "$source_file" && pin=$version || pin=${version%%.*}
	write_pin
}

# rewrite FILE replaces a file of the host's with its input if they differ, keeping its mode and any link to it.
rewrite() {
	cat >"$run/private/rewritten"
	[ "$(cat "$run/private/rewritten")" != "$(cat "$1" 2>/dev/null)" ] || return 0
	put "$(readlink -f "$1")" "$(stat -Lc %a "$1" 2>/dev/null || echo 644)" <"$run/private/rewritten"
}

present() {
	for name; do
		rpm -q --quiet --whatprovides "$name" && echo "$name"
	done
}

list_package() { rpm -qlp --nosignature "$1"; }

# salt_entries lists Salt's packages in rpm's database, each with the transaction that installed it.
salt_entries() { rpm -q --qf '%{VERSION}-%{RELEASE} %{NAME} %{INSTALLTID}\n' salt salt-minion | grep -v '^package '; }

# altered_files lists Salt's code that is not as it was packed. Salt's scripts compile it again and change its owner.
altered_files() {
	rpm -V --nodeps --noscripts salt 2>/dev/null | grep -E '^(missing|..5).* /opt/saltstack/' | grep -v '\.pyc$'
}

is_whole() {
	[ "$(salt_entries | cut -d ' ' -f 1 | sort -u)" = "${version#*:}" ] && [ -z "$(altered_files)" ] && salt-minion --version >/dev/null 2>&1
}

# transact runs a command that installs $version. rpm cannot undo half a transaction, and its database does not show
# one. So the file $torn says that there is no whole minion, from the start until a query shows otherwise.
transact() {
	entries=$(salt_entries) altered=$(altered_files)
	[ -e "$torn" ] && was_torn=1 || was_torn=''
	touch "$torn" || die "cannot write $torn"
	sync "$torn"
	if ! ("$@"); then
		if [ "$(salt_entries)" = "$entries" ]; then
			[ -n "$was_torn" ] || [ "$(altered_files)" != "$altered" ] || rm -f "$torn"
			exit 1
		fi
		is_whole || exit 1
		rm -f "$torn"
		# rpm 6 and dnf5 fail after any package's script has failed. Only the fate of other packages is then in doubt.
		[ -z "$extras" ] || exit 1
	fi
	# These are the files that an interrupted transaction had not yet renamed.
	[ -z "$broken$was_torn" ] || find "$onedir" -name '*;????????' ! -type d -delete 2>/dev/null
	sync -f "$onedir" 2>/dev/null
	rm -f "$torn"
}

# forget_version takes $version out of rpm's database and leaves its files. After an interrupted
# transaction the manager would call it installed, and leave the other version beside it.
forget_version() {
	listed=$(salt_entries | awk -v version="${version#*:}" '$1 == version { print $2 "-" $1 }')
	[ -z "$listed" ] || run_rpm -e --justdb --nodeps --noscripts --notriggers --allmatches $listed
}

replace_version() {
	[ -z "$broken" ] || must forget_version
	get_version
}

install_version() {
	if [ -n "$fetch" ]; then
		download_to "$kept/new" get_version
	else
		transact replace_version
	fi
}

# download_to DIRECTORY COMMAND... makes a command of the manager put verified rpms there, instead of installing them.
download_to() {
	directory=$1
	shift
	(destination=$directory/download && "$@") || exit
	# dnf deletes its downloads after its next transaction, wherever it put them.
	find "$directory" -mindepth 2 -name '*.rpm' -exec mv {} "$directory" \;
	rm -rf "$directory/download"
}
destination=''

install_extras() { [ -z "$extras" ] || supply $extras; }

supply() { if [ -n "$fetch" ]; then download_to "$kept/new" get_names "$@"; else get_names "$@"; fi; }

# The operator vouches for files, and rpm may not know the key that signed them. A manager has verified what it downloaded.
upgrade_from() { run_rpm -U --nosignature --oldpackage --replacepkgs "$@"; }

# rpm alone needs no network. The manager is asked only for what rpm finds missing, which after a fetch is nothing.
install_files() {
	if [ -z "$fetched" ]; then
		install_extras
		patiently upgrade_from --test "$@" || supply_missing
	fi
	[ -n "$fetch" ] || transact must upgrade_from "$@"
}

supply_missing() {
	missing=$(awk '/ is needed by / && !/ is needed by \(installed\)/ { print $1 }' "$log" | sort -u)
	[ -n "$missing" ] || die "$(tail -n 60 "$log")"
	grep ' is needed by ' "$log" >"$run/private/missing"
	(supply $missing) || die "$(cat "$run/private/missing")"
}

# keep_former_packages ends the script unless the host's sources, or ours, have the installed rpms.
keep_former_packages() {
	[ -n "$download_former" ] || return 0
	names=$(rpm -q --qf '%{NAME}-%{VERSION}-%{RELEASE}\n' salt salt-minion python3-salt | grep -v ' ')
	! is_offered "$(cat "$kept/from")" || download_to "$kept/former" get_installed $names
	set -- "$kept"/former/*.rpm
	[ ! -e "$1" ] || [ $# -lt "$(echo "$names" | wc -l)" ] || return 0
	put "$unobtainable" <"$kept/from"
	die "former packages are gone: salt-minion $(cat "$kept/from")"
}

is_offered() {
	if [ -n "$repository" ]; then
		repository_offers
		echo "$offers" | sed 's/^[0-9]*://' | grep -Fqx "$1" && return
	fi
	host_offers
	echo "$offers" | sed 's/^[0-9]*://' | grep -Fqx "$1"
}

remove_packages() {
	set -- salt-minion
	[ -n "$shared" ] || set -- "$@" salt
	installed=$(rpm -q --qf '%{NAME}\n' "$@" | grep -v ' ' | sort -u)
	# rpm 6 fails if a script does, though the packages are gone.
	[ -z "$installed" ] || patiently run_rpm -e --allmatches $installed || [ -z "$(present $installed)" ] || die "$(tail -n 60 "$log")"
	[ -n "$shared" ] || find "$onedir" -name '*;????????' ! -type d -delete 2>/dev/null
	rm -f "$torn"
}
