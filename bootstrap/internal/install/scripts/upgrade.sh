#!/bin/sh
# A change of version in stages, so that it can be undone: keep, fetch, install, then revert or discard.
# shellcheck disable=SC2154,SC2034 # The variables belong to job.vars and common.sh.

# This holds the packages in former/ and new/, and copies of the repository's files.
# Its file "from" names the former version, and "ready" ends a fetch.
kept=/var/lib/saltstrap/upgrade
# This names a version that its source no longer offers, for the next plan to say so.
unobtainable=/var/lib/saltstrap/unobtainable
# This is set while installing what a fetch has brought, which needs no source.
fetched=''

installed_version() { fact minion; }

at_former_version() { [ -e "$kept/from" ] && [ "$(installed_version)" = "$(cat "$kept/from")" ]; }

step_keep() {
	(umask 077 && mkdir -p "$kept/former" "$kept/new") || die "cannot create $kept"
	save_repository "$kept"
	installed_version | put "$kept/from" || exit
	salt_python | put "$kept/python" || exit
}

keep_former() {
	if [ "$origin" = onedir ]; then
		must tar -cf "$kept/former/salt.tar" -C "${onedir%/*}" salt
	else
		keep_former_packages
	fi
}

end_fetch() {
	sync -f "$kept" 2>/dev/null || sync
	printf '%s\n' "$version" "$pin" "$downgrade" "$repository" "$extras" | put "$kept/ready" || exit
}

step_install_fetched() {
	{ read -r version && read -r pin && read -r downgrade && read -r repository && read -r extras; } <"$kept/ready" ||
		die "the fetched packages are gone"
	say chosen "$version"
	# A host that recovers by itself runs this again, in another state than the run saw.
	fetched=1 broken=$(fact broken)
	begin_change
	repair
	[ -z "$upgrade" ] || upgrade_system
	set -- "$kept"/new/*.*
	[ -e "$1" ] || set --
	if [ "$origin" = onedir ]; then
		[ -z "$extras" ] || install_extras
		install_onedir "$1"
	else
		install_packages "$@"
	fi
	# A run compares the versions itself.
	[ -z "${unattended-}" ] || ! at_former_version || die "the former version is still installed"
	conclude
}

step_revert() {
	read -r version <"$kept/from" || die "the former packages are gone"
	say chosen "$version"
	fetched=1 broken=$(fact broken)
	restore_repository "$kept"
	remove_carried_modules
	if ! at_former_version; then
		begin_change
		if [ -e "$kept/former/salt.tar" ]; then install_onedir "$kept/former/salt.tar"; else install_former; fi
	elif [ -e "$state" ]; then
		begin_change # An install was cut off before it changed a package, and what it set up has to go.
	fi
	[ -z "${unattended-}" ] || at_former_version || die "the former version did not come back"
	conclude
}

# A pin that a fetch moved goes back if the install never followed.
step_discard() {
	if at_former_version; then restore_repository "$kept"; fi
	rm -f "$kept/ready" "$kept/from"
	must rm -rf "$kept"
}
