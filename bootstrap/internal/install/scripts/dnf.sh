#!/bin/sh
# Red Hat, Fedora and their relatives, with dnf or yum.
# shellcheck disable=SC2034,SC2154,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

source_file=/etc/yum.repos.d/saltstrap.repo

run_dnf() {
	online "$manager" -y --setopt=exit_on_lock=1 --setopt=install_weak_deps=0 --setopt=timeout=20 \
		${insecure:+${repository:+--setopt=saltstrap.sslverify=0}} "$@"
}

# The priority puts Salt's packages before EPEL's, and before Salt's own stanzas.
source_entry() {
	printf '%s\n' "# $signature." '[saltstrap]' 'name=Salt' "baseurl=$repository/" enabled=1 priority=9 \
		gpgcheck=1 repo_gpgcheck=0 "gpgkey=file://$key_file" "$@"
}

list_versions() {
	run_dnf -q "$@" list --showduplicates salt-minion 2>/dev/null |
		awk -v name="salt-minion.$machine" '$1 == name || $1 == "salt-minion.noarch" { print $2 }'
}

repository_offers() {
	source_entry skip_if_unavailable=0 metadata_expire=0 >"$run/saltstrap.repo"
	set -- --setopt=reposdir="$run" --disablerepo='*' --enablerepo=saltstrap
	must run_dnf "$@" makecache
	offers=$(list_versions "$@" --cacheonly)
}

# The pin in our own repository must not hide the version that replaces it.
host_offers() {
	[ ! -e "$source_file" ] || set -- --setopt=saltstrap.includepkgs=
	list_versions "$@"
}

refresh() {
	patiently run_dnf clean expire-cache
	must run_dnf makecache
}

add_repository() {
	import_keys
	source_entry skip_if_unavailable=1 | put "$source_file" || exit
}

write_pin() {
	[ -e "$source_file" ] || return 0
	[ "$pin" = "${pin%%.*}" ] && pattern="$pin.*" || pattern=$version
	entry=$(grep -v '^includepkgs=' "$source_file")
	printf '%s\nincludepkgs=salt-%s salt-*-%s\n' "$entry" "$pattern" "$pattern" | put "$source_file" || exit
}

upgrade_system() { must run_dnf upgrade; }

install_names() { must run_dnf install ${fetch:+--downloadonly} "$@"; }

download_installed() {
	[ "$manager" = yum ] && into=--downloaddir=$1 || into=--destdir=$1
	shift
	patiently run_dnf reinstall --downloadonly "$into" "$@"
}

install_version() {
	set -- "salt-minion-$version" "salt-$version"
	if [ "$manager" = yum ] && [ -n "$downgrade" ]; then
		install_extras
		must run_dnf downgrade ${fetch:+--downloadonly} "$@"
		return
	fi
	# Loading the distribution's repositories takes longer than the install.
	if [ -n "$repository" ] && [ -z "$extras" ]; then
		patiently run_dnf --disablerepo='*' --enablerepo=saltstrap install ${fetch:+--downloadonly} "$@" && return
		logged 'nothing provides|Requires:' || die "$(tail -n 60 "$log")"
	fi
	install_names "$@" $extras
}
