#!/bin/sh
# A change of version in stages, so that it can be undone: keep, fetch, install, then revert or discard.
# shellcheck disable=SC2154,SC2034 # The variables belong to job.vars and common.sh.

# This holds the packages in former/ and new/, and copies of the repository's files.
# Its file "from" names the former version, and "ready" ends a fetch.
kept=/var/lib/saltstrap/upgrade
# This names a version that its source no longer offers, for the next plan to say so.
unobtainable=/var/lib/saltstrap/unobtainable
# This is set while installing what a fetch has brought.
fetched=''

installed_version() { (set +u && facts) | sed -n 's/^minion=//p'; }

at_former_version() { [ -e "$kept/from" ] && [ "$(installed_version)" = "$(cat "$kept/from")" ]; }

step_keep() {
	(umask 077 && mkdir -p "$kept/former" "$kept/new") || die "cannot create $kept"
	save_repository "$kept"
	installed_version | put "$kept/from" || exit
	if [ "$origin" = onedir ]; then
		must tar -cf "$kept/former/salt.tar" -C "${onedir%/*}" salt
	elif [ "$manager" = apt ]; then
		repack salt-common
		repack salt-minion
	fi
}

# fetch_former ends the script unless the source has the installed rpms.
fetch_former() {
	names=$(rpm -q --qf '%{NAME}-%{VERSION}-%{RELEASE}\n' salt salt-minion python3-salt | grep -v ' ')
	# shellcheck disable=SC2086 # A list of names.
	download_installed "$kept/former/download" $names || logged 'not available|No provider|not found in package names' || die "$(tail -n 60 "$log")"
	# dnf deletes its downloads after its next transaction, wherever it put them.
	find "$kept/former" -mindepth 2 -name '*.rpm' -exec mv {} "$kept/former" \;
	set -- "$kept"/former/*.rpm
	[ ! -e "$1" ] || [ $# -ne "$(echo "$names" | wc -l)" ] || return 0
	put "$unobtainable" <"$kept/from"
	die "former packages are gone: salt-minion $(cat "$kept/from")"
}

end_fetch() {
	sync -f "$kept" 2>/dev/null || sync
	printf '%s\n' "$version" "$pin" "$downgrade" "$repository" "$extras" | put "$kept/ready" || exit
}

step_install_fetched() {
	{ read -r version && read -r pin && read -r downgrade && read -r repository && read -r extras; } <"$kept/ready" || die "the fetched packages are gone"
	say chosen "$version"
	fetched=1
	begin_change
	repair
	[ -z "$upgrade" ] || upgrade_system
	set -- "$kept"/new/*
	[ -e "$1" ] || set --
	if [ "$origin" = onedir ]; then
		[ -z "$extras" ] || install_extras
		install_onedir "$1"
	else
		install_packages "$@"
	fi
	conclude
}

step_revert() {
	read -r version <"$kept/from" || die "the former packages are gone"
	say chosen "$version"
	restore_repository "$kept"
	at_former_version || {
		begin_change
		if [ -e "$kept/former/salt.tar" ]; then install_onedir "$kept/former/salt.tar"; else install_former; fi
	}
	conclude
}

# A pin that a fetch moved goes back if the install never followed.
step_discard() {
	if at_former_version; then restore_repository "$kept"; fi
	rm -f "$kept/ready" "$kept/from"
	must rm -rf "$kept"
}
