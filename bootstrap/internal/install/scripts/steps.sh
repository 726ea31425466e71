#!/bin/sh
# The steps that saltstrap asks for, each one round trip.
# shellcheck disable=SC2154,SC2034 # The variables belong to job.vars and common.sh.

# Installs the release $best if the source has it in one package. Otherwise it lists
# the source's versions of salt-minion for saltstrap to choose from, and configures nothing.
step_source() {
	find_offers
	version=$(best_offers)
	# Whether a package has one of Salt's own revisions is for saltstrap to judge.
	if [ "$(printf %s "$version" | wc -w)" -eq 1 ] && [ "$best" = "${best%-*}" ]; then
		say chosen "$version"
		# Should the install miss a package, a refresh of its own says which source is dead.
		refreshed=''
		step_install "$@"
	else
		printf '%s\n' "$offers" | say_each offer
	fi
}

# find_offers sets $offers, as do the manager's functions that it calls.
find_offers() {
	if [ -n "$repository" ]; then
		trust_mirror
		repository_offers
		return
	fi
	# Refreshing every source is slow, so it is left out when the best version is known.
	host_offers
	[ -z "$(best_offers)" ] || return 0
	refresh
	host_offers
}

best_offers() {
	[ -n "$best" ] || return 0
	for offer in $offers; do
		case ${offer#*:}- in "$best"[-+]*) echo "$offer" ;; esac
	done | sort -u
}

# Says which of the named requirements the host already meets.
step_present() { present "$@" | say_each present; }

# Checks the room for files that are yet to be uploaded, given their size and that of their content.
step_room() { need_room "$scratch" "$1" "$2"; }

step_get() {
	must download "$1" "$run/private/document"
	say_each line <"$run/private/document"
}

# Installs the uploaded files or, with none, $version from the source. With $fetch it only downloads.
step_install() {
	[ -n "$fetch" ] || begin_change
	repair
	[ -z "$fetch" ] || tidy
	save_repository "$run/private"
	listed_before=$(fact listed) undo=1
	[ -z "$repository" ] || add_repository
	[ $# -gt 0 ] || [ -z "$version" ] || need_room_for_version
	[ -z "$fetch" ] || keep_former
	[ -z "$pin" ] || write_pin
	[ -z "$upgrade" ] || [ -n "$fetch" ] || upgrade_system
	install_packages "$@"
	undo=''
	conclude
}

install_packages() {
	if [ $# -gt 0 ]; then
		install_files "$@"
	elif [ -n "$version" ]; then
		install_version
	else
		install_extras
	fi
}

step_onedir() {
	[ -n "$fetch" ] || begin_change
	[ -z "$tarball_url" ] || download_onedir "$1"
	[ -z "$tarball_url" ] || need_room "$scratch" 0 $(($(kilobytes "$1") * tarball_ratio))
	if [ -n "$fetch" ]; then keep_former; else install_onedir "$1"; fi
	conclude
}

step_finish() {
	# The mark of an unfinished install would hide a minion that no package accounts for.
	if [ "$origin" = other ]; then changing=1; else begin_change; fi
	repair
	[ "$origin" != onedir ] || link_onedir
	conclude
}

step_mend() { mend_sources; }

step_abandon() { [ -n "$fetch" ] || begin_change; }

step_purge() {
	begin_change
	trap 'finish; rmdir "${state%/*}" 2>/dev/null' EXIT
	[ -z "$purge_packages" ] || remove_packages
	remove_onedir
	remove_service
	# Earlier releases wrote the file "installed".
	must rm -rf /var/cache/salt/minion /var/lib/saltstrap/installed "$kept" "$unobtainable"
	[ -z "$purge_repository" ] || remove_repository
}

conclude() {
	if [ -n "$fetch" ]; then
		check_modules
		end_fetch
		return
	fi
	carry_modules
	found=$(set +u && facts)
	case $found in *"
minion=
"*) ;; *lacks=service*) add_service ;; esac
	printf '%s\n' "$found" | say_each fact
}

add_service() {
	if [ "$init" = systemd ]; then
		file=/etc/systemd/system/salt-minion.service mode=644
	else
		file=/etc/init.d/salt-minion mode=755
	fi
	program=$(command -v salt-minion) || die "the install brought no salt-minion command"
	printf '%s' "$service" | sed "s|/usr/bin/salt-minion|$program|" | put "$file" "$mode" || exit
	[ "$init" != systemd ] || must systemctl daemon-reload
}

remove_service() {
	if is_ours /etc/systemd/system/salt-minion.service; then
		rm -f /etc/systemd/system/salt-minion.service /etc/systemd/system/*.wants/salt-minion.service
		[ "$init" != systemd ] || systemctl daemon-reload
	fi
	if is_ours /etc/init.d/salt-minion; then
		rm -f /etc/init.d/salt-minion /etc/rc?.d/[SK]??salt-minion /etc/runlevels/*/salt-minion
	fi
}
