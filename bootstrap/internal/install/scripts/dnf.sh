#!/bin/sh
# Red Hat, Fedora and their relatives, with dnf 4, dnf5 or yum.
# shellcheck disable=SC2034,SC2154,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

source_file=/etc/yum.repos.d/saltstrap.repo
[ "$manager" = yum ] && main_file=/etc/yum.conf || main_file=/etc/dnf/dnf.conf

# A repository that is down is skipped, unless it is the one that Salt is to come from.
run_dnf() {
	without_waiting "$manager" -y --setopt=exit_on_lock=1 --setopt=install_weak_deps=0 --setopt=timeout=20 \
		--setopt='*.skip_if_unavailable=1' ${repository:+--setopt=saltstrap.skip_if_unavailable=0} \
		${insecure:+${repository:+--setopt=saltstrap.sslverify=0}} "$@"
}

# The priority puts Salt's packages before EPEL's, and before Salt's own stanzas.
source_entry() {
	printf '%s\n' "# $signature." '[saltstrap]' 'name=Salt' "baseurl=$repository/" enabled=1 priority=9 \
		gpgcheck=1 repo_gpgcheck=0 "gpgkey=file://$key_file" "$@"
}

# list_offers sees past our own pin, which must not hide the version that replaces it.
list_offers() {
	[ "$manager" = yum ] && available=available || available=--available
	patiently run_dnf "$@" --setopt=disable_excludes=main list $available --showduplicates salt-minion ||
		! logged "$lock_messages" || die "$(cat "$log")"
	offers=$(awk -v name="salt-minion.$machine" '$1 == name || $1 == "salt-minion.noarch" { print $2 }' "$log")
}

repository_offers() {
	source_entry metadata_expire=0 >"$run/saltstrap.repo"
	set -- --setopt=reposdir="$run" --disablerepo='*' --enablerepo=saltstrap
	must run_dnf "$@" makecache
	list_offers "$@" --cacheonly
}

host_offers() {
	[ ! -e "$source_file" ] || set -- --setopt=saltstrap.includepkgs=
	list_offers "$@"
}

refresh() {
	patiently run_dnf clean expire-cache
	must run_dnf makecache
	# A repository that was skipped may be why a version is missing.
	grep -Ei 'error|fail' "$log" | head -n 6
}

add_repository() {
	import_keys
	source_entry skip_if_unavailable=1 | put "$source_file" || exit
}

pin_options() {
	[ "$pin" = "${pin%%.*}" ] && pattern="$pin.*" || pattern=$version
	printf 'includepkgs=salt-%s salt-*-%s\n' "$pattern" "$pattern"
}

# enforce_pin excludes Salt's other versions from every repository. Only the main file can do that, and only by globs: one
# for each digit in which a version can differ. dnf adds up its two names for the option, so ours takes the one that is free.
enforce_pin() {
	[ -n "$(current_pin)" ] || is_ours "$main_file" || return 0
	comment="# $signature, to keep updates from moving Salt."
	# Ours is the line below that comment, unless dnf config-manager has given it another value.
	theirs=$(awk -v comment="$comment" '
		$0 == comment { below = NR + 1; next }
		NR != below || !/^exclude(pkgs)?=(salt\*-30[^ ]* )*salt\*-30[^ ]*\[0-9\]\*$/' "$main_file" 2>/dev/null)
	if [ "$manager" = yum ] || printf '%s\n' "$theirs" | grep -q '^excludepkgs *='; then option=exclude; else option=excludepkgs; fi
	[ -z "$(current_pin)" ] || printf '%s\n' "$theirs" | grep -q '^\[main\]' || theirs="[main]${theirs:+
$theirs}"
	printf '%s\n' "$theirs" | awk -v pin="$(current_pin)" -v comment="$comment" -v option="$option" '
		{ print }
		/^\[main\]/ && pin ~ /^30/ && !done++ {
			for (i = 3; i <= length(pin); i++)
				if (substr(pin, i, 1) ~ /[0-9]/) globs = globs "salt*-" substr(pin, 1, i - 1) "[!" substr(pin, i, 1) "]* "
			print comment "\n" option "=" globs "salt*-" pin "[0-9]*"
		}' | rewrite "$main_file" || exit
}

upgrade_system() { must run_dnf upgrade; }

# acquire ends the script unless a transaction succeeds. With $destination it is only tested: unlike
# --downloadonly under dnf5 and yum, that checks the signatures.
acquire() {
	if [ -n "$destination" ]; then
		[ "$manager" = yum ] && into=--downloaddir=$destination || into=--setopt=destdir=$destination
		set -- --setopt=tsflags=test --setopt=keepcache=1 "$into" "$@"
	fi
	# Loading the distribution's repositories takes longer than the install.
	if [ -n "$salt_only" ] && [ -n "$repository" ]; then
		patiently run_dnf --disablerepo='*' --enablerepo=saltstrap "$@" && return
		logged 'nothing provides|Requires:|not available' || die "$(tail -n 60 "$log")"
	fi
	must run_dnf "$@"
}

get_names() {
	salt_only=''
	acquire install "$@"
}

get_installed() {
	salt_only=1
	[ ! -e "$source_file" ] || set -- --setopt=saltstrap.includepkgs= "$@"
	acquire --setopt=disable_excludes=main reinstall "$@"
}

get_version() {
	set -- "salt-minion-$version" "salt-$version"
	if [ "$manager" = yum ] && [ -n "$downgrade" ]; then
		[ -z "$extras" ] || get_names $extras
		salt_only=1
		acquire downgrade "$@"
		return
	fi
	[ -z "$extras" ] && salt_only=1 || salt_only=''
	acquire install "$@" $extras
}

# yum has no such query.
version_sizes() {
	[ "$manager" != yum ] || return 0
	[ -z "$repository" ] || set -- --disablerepo='*' --enablerepo=saltstrap
	[ -n "$repository" ] || [ ! -e "$source_file" ] || set -- --setopt=saltstrap.includepkgs=
	must run_dnf "$@" --setopt=disable_excludes=main repoquery --arch="$machine,noarch" \
		--queryformat='size %{name} %{downloadsize} %{installsize}\n' "salt-minion-$version" "salt-$version"
	awk '$1 == "size" && !seen[$2]++ { packed += $3; unpacked += $4 }
		END { if (packed) printf "%d %d\n", packed / 1024, unpacked / 1024 }' "$log"
}
