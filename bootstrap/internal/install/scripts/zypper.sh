#!/bin/sh
# SUSE and openSUSE.
# shellcheck disable=SC2034,SC2154,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

source_file=/etc/zypp/repos.d/saltstrap.repo

# Statuses 100 to 103 are advice, and 106 means that an unrelated repository was skipped.
run_zypper() {
	online zypper --non-interactive "$@"
	case $? in 0 | 10[0-3] | 106) ;; *) return 1 ;; esac
}

# Every package must be signed, whether or not the index is.
source_entry() {
	printf '%s\n' "# $signature." '[saltstrap]' 'name=Salt' "baseurl=$repository/${insecure:+?ssl_verify=no}" \
		type=rpm-md "enabled=$1" autorefresh=1 priority=9 gpgcheck=1 repo_gpgcheck=0 pkg_gpgcheck=1
}

list_versions() {
	patiently run_zypper "$@" --no-refresh search --details --match-exact --type package salt-minion
	awk -F ' *[|] *' -v machine="$machine" '$2 == "salt-minion" && ($5 == machine || $5 == "noarch") { print $4 }' "$log"
}

repository_offers() {
	source_entry 1 >"$run/saltstrap.repo"
	set -- --reposd-dir "$run" --cache-dir "$run/private/cache"
	must run_zypper "$@" refresh --repo saltstrap
	offers=$(list_versions "$@")
}

host_offers() { list_versions; }

refresh() { patiently run_zypper refresh || tail -n 6 "$log"; }

add_repository() {
	import_keys
	source_entry 0 | put "$source_file" || exit
}

# The repository stays disabled between installs, so updates leave the version alone.
write_pin() { :; }

upgrade_system() { must run_zypper update --auto-agree-with-licenses; }

install_names() { must run_zypper install ${fetch:+--download-only} --no-recommends "$@"; }

download_installed() {
	into=$1
	shift
	patiently run_zypper --pkg-cache-dir "$into" ${repository:+--plus-content saltstrap} install --force --download-only --no-recommends "$@"
}

install_version() {
	must run_zypper ${fetched:+--no-refresh} ${repository:+--plus-content saltstrap} install ${fetch:+--download-only} --no-recommends --oldpackage \
		"${repository:+saltstrap:}salt-minion=$version" "${repository:+saltstrap:}salt=$version" $extras
}
