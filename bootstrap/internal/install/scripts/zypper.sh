#!/bin/sh
# SUSE and openSUSE.
# shellcheck disable=SC2034,SC2154,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

source_file=/etc/zypp/repos.d/saltstrap.repo
locks_file=/etc/zypp/locks
# zypper drops comments when it rewrites that file, so our locks are known by this name.
lock_name='solvable_name: ^salt(-[a-z]+)?$'

# The wait for a lock is ours, so that an interrupt can end it.
export ZYPP_LOCK_TIMEOUT=0

# Statuses 100 to 103 are advice. 106 means that an unrelated repository was
# skipped, and 107 that a package is installed although its script failed.
run_zypper() {
	online zypper --non-interactive "$@"
	zypper_status=$?
	case $zypper_status in
	0 | 10[0-3] | 10[67]) return 0 ;;
	7) echo "the package database is locked by another program" ;;
	esac
	return 1
}

# Every package must be signed, whether or not the index is.
source_entry() {
	printf '%s\n' "# $signature." '[saltstrap]' 'name=Salt' "baseurl=$repository/${insecure:+?ssl_verify=no}" \
		type=rpm-md "enabled=$1" autorefresh=1 priority=9 gpgcheck=1 repo_gpgcheck=0 pkg_gpgcheck=1
}

# Status 104 means that nothing was found. The installed version counts only if a repository has it.
list_offers() {
	patiently run_zypper "$@" --no-refresh --disable-system-resolvables search --details --match-exact --type package salt-minion ||
		[ "$zypper_status" != 7 ] || die "$(cat "$log")"
	offers=$(awk -F ' *[|] *' -v machine="$machine" '$2 == "salt-minion" && ($5 == machine || $5 == "noarch") { print $4 }' "$log")
}

repository_offers() {
	source_entry 1 >"$run/saltstrap.repo"
	set -- --reposd-dir "$run" --cache-dir "$run/private/cache"
	must run_zypper "$@" refresh --repo saltstrap
	list_offers "$@"
}

host_offers() { list_offers; }

refresh() { patiently run_zypper refresh || tail -n 6 "$log"; }

# The repository stays disabled between installs, so that the host's updates do not depend on it.
add_repository() {
	import_keys
	source_entry 0 | put "$source_file" || exit
}

pin_options() { :; }

# write_locks replaces our locks by one for each range of versions that it is given.
write_locks() {
	[ $# -gt 0 ] || grep -Fqs "$lock_name" "$locks_file" || return 0
	{
		[ ! -e "$locks_file" ] || awk -v RS= -v ours="$lock_name" '!index($0, ours) { print "\n" $0 }' "$locks_file"
		for range; do
			printf '\n%s\n' 'type: package'
			printf '%s\n' 'match_type: regex' 'case_sensitive: on' "$lock_name" "version: $range"
		done
	} | rewrite "$locks_file" || exit
}

enforce_pin() {
	held=$(current_pin)
	case $held in
	'') write_locks ;;
	*.*) write_locks "!= $held" ;;
	*) write_locks "< $held" ">= $((held + 1))" ;;
	esac
}

tidy() { enforce_pin; }

upgrade_system() {
	must run_zypper update --auto-agree-with-licenses
	# zypper has updated only itself so far.
	[ "$zypper_status" != 103 ] || must run_zypper update --auto-agree-with-licenses
}

# acquire ends the script unless an install succeeds, or with $destination its download. Our locks
# would hold the installed version too, so they are lifted until tidy.
acquire() {
	write_locks
	must run_zypper ${destination:+--pkg-cache-dir "$destination"} ${repository:+--plus-content saltstrap} \
		install ${destination:+--download-only} --no-recommends "$@"
}

get_names() { acquire "$@"; }

get_installed() { acquire --force "$@"; }

get_version() { acquire --oldpackage "${repository:+saltstrap:}salt-minion=$version" "${repository:+saltstrap:}salt=$version" $extras; }

# A dry run tells the size of the download, and by how much Salt grows. If it fails, the install will say why.
version_sizes() {
	write_locks
	patiently run_zypper --xmlout ${repository:+--plus-content saltstrap} install --dry-run --no-recommends --force \
		"${repository:+saltstrap:}salt-minion=$version" "${repository:+saltstrap:}salt=$version" || return 0
	{
		sed -n 's/.*<install-summary.* download-size="\([0-9]*\)".* space-usage-diff="\(-\{0,1\}[0-9]*\)".*/\1 \2/p' "$log"
		rpm -q --qf '0 %{SIZE}\n' salt salt-minion
	} | awk '/^[0-9]/ { packed += $1; unpacked += $2 } END { if (packed) printf "%d %d\n", packed / 1024, unpacked / 1024 }'
	enforce_pin
}
