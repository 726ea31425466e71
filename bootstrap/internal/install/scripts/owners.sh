#!/bin/sh
# On an upgrade, Salt's package scripts give the minion's files to the first "user:" in its configuration,
# even if that is a grain or a database login. These functions put the owners back.
# shellcheck disable=SC2154,SC2086 # The variables belong to common.sh. The lists are of fixed paths.

owners=$state/owners
# What those scripts change: some directories alone, and others with all that is in them.
owned_alone='/etc/salt /etc/salt/pki /run/salt /var/log/salt'
minions_own='/var/cache/salt/minion /etc/salt/pki/minion /etc/salt/minion.d /run/salt/minion /var/log/salt/minion'
owned_whole="/var/cache/salt $minions_own"

find_owned() {
	find $owned_alone -maxdepth 0 "$@"
	find $owned_whole "$@"
} 2>/dev/null

# A record that an interrupted change left is the one from before the scripts ran, so it stays.
save_owners() {
	[ -d "$onedir" ] && [ "$origin" != onedir ] && [ ! -e "$owners/directories" ] || return 0
	grep -rqsE '^[[:space:]]*user:' /etc/salt/minion /etc/salt/minion.d || return 0
	must mkdir -p "$owners"
	for owner in $(find_owned -printf '%U:%G\n' | sort -u); do
		find_owned -uid "${owner%:*}" -gid "${owner#*:}" -print0 >"$owners/$owner"
	done
	stat -c '%u:%g %n' $minions_own /var/lib/salt/minion "$onedir" 2>/dev/null | put "$owners/directories" || exit
}

# New files get the former owner of their directory, but only in the minion's own: a master may be writing to the others.
restore_owners() {
	[ -e "$owners/directories" ] || return 0
	while read -r owner directory; do
		chown -hR "$owner" "$directory"
	done <"$owners/directories"
	for list in "$owners"/*:*; do
		xargs -0 chown -h "${list##*/}" <"$list"
	done
} 2>/dev/null
