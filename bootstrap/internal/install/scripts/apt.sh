#!/bin/sh
# Debian, Ubuntu and their relatives.
# shellcheck disable=SC2034,SC2154,SC2086 # Variables come from job.vars or go to steps.sh. $extras is a list of checked names.

export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none APT_LISTBUGS_FRONTEND=none
export NEEDRESTART_SUSPEND=1 UCF_FORCE_CONFFOLD=1

source_file=/etc/apt/sources.list.d/saltstrap.list
key_file=/etc/apt/keyrings/saltstrap.asc
address_file=/etc/apt/saltstrap.mirrors
# apt takes the first record that matches a version, so this must sort before salt-pin-1001.
pin_file=/etc/apt/preferences.d/00-saltstrap
old_pin_file=/etc/apt/preferences.d/saltstrap

# The settings are in a file, and not arguments, because of the proxy's password.
{
	echo 'Acquire { Retries "1"; http::Timeout "20"; https::Timeout "20"; }; Dpkg::Use-Pty "false";'
	echo 'Dpkg::Options { "--force-confdef"; "--force-confold"; };'
	[ -z "$proxy" ] || printf 'Acquire { http::Proxy "%s"; https::Proxy "%s"; };\n' "$proxy" "$proxy"
	[ -z "$insecure" ] || echo 'Acquire::https { Verify-Peer "false"; Verify-Host "false"; };'
} >"$run/private/apt.conf"

# apt reads signed lists through temporary files, partly as its own user.
if [ "$(df -Pk "${TMPDIR:-/tmp}" | awk 'NR == 2 { print $4 < 10240 }')" != 0 ]; then
	mkdir -m 700 "$run/tmp" && chown _apt "$run/tmp" 2>/dev/null
	export TMPDIR="$run/tmp"
fi

apt_with() {
	tool=$1
	shift
	"$tool" -c "$run/private/apt.conf" "$@"
}

run_dpkg() { dpkg --force-confdef --force-confold "$@"; }

# existing_source prints a file in which the host names the repository already.
existing_source() {
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources; do
		if [ "$file" = "$source_file" ] || [ ! -f "$file" ] || grep -Eiq '^Enabled: *(no|false)' "$file"; then
			continue
		fi
		grep -v '^[[:space:]]*#' "$file" | grep -Fq "${repository#*:}" && echo "$file" && return
	done
	return 1
}

source_entry() { echo "deb [arch=$arch signed-by=$1] $2 stable main"; }

# with_source runs an apt tool on one source file, leaving the others' lists and the cache alone.
with_source() {
	"$@" -o Dir::Etc::SourceList="$only" -o Dir::Etc::SourceParts=- \
		-o APT::Get::List-Cleanup=false -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
}

versions() { awk -F ' *[|] *' '$3 ~ / Packages$/ { print $2 }'; }

repository_offers() {
	if ! only=$(existing_source); then
		only=$run/salt.list
		printf '%s' "$keys" >"$run/salt.asc"
		source_entry "$run/salt.asc" "$repository" >"$only"
	fi
	must with_source apt_with apt-get -q update
	# A source that cannot be reached or verified is only a warning to apt.
	! logged '^Err:' || die "$(cat "$log")"
	offers=$(with_source apt_with apt-cache madison salt-minion | versions)
}

host_offers() { offers=$(apt-cache madison salt-minion 2>/dev/null | versions); }

version_sizes() {
	apt-cache show --no-all-versions "salt-minion=$version" "salt-common=$version" 2>/dev/null | awk '
		$1 == "Package:" { first = !seen[$2]++ }
		first && $1 == "Size:" { packed += $2 }
		first && $1 == "Installed-Size:" { unpacked += $2 }
		END { printf "%d %d\n", packed / 1024, unpacked }'
}

list_package() { dpkg-deb --contents "$1"; }

# One dead source must not stop an install that needs only the others.
refresh() {
	patiently apt_with apt-get -q update || ! logged "$lock_messages" || die "$(cat "$log")"
	grep -A 1 '^Err:' "$log" | head -n 6
	refreshed=1
}

add_repository() {
	if existing_source >/dev/null; then
		rm -f "$source_file" "$address_file" "$key_file"
		return
	fi
	printf '%s' "$keys" | put "$key_file" || exit
	write_source
}

# apt refuses all work once two entries give one address different keys. Reached
# through a file, ours has an address of its own, whatever the host adds later.
write_source() {
	echo "$repository" | put "$address_file" || exit
	{ echo "# $signature." && source_entry "$key_file" "mirror+file:$address_file"; } | put "$source_file" || exit
	source_entry "$key_file" "$repository" >"$run/direct.list"
	direct=$(lists_of "$run/direct.list") ours=$(lists_of "$source_file")
	for file in "$direct"_dists_stable_*; do
		[ ! -e "$file" ] || must mv "$file" "$ours${file#"$direct"}"
	done
}

# lists_of prints how the names of a source file's downloaded lists begin.
lists_of() {
	only=$1
	with_source apt_with apt-get indextargets --no-release-info --format "\$(FILENAME)" | sed -n '1s/_dists_stable_.*//p'
}

# Earlier releases named the repository directly, and gave the pin a name that sorts late.
mend_sources() {
	repository=$(awk '$1 == "deb" && $4 ~ /^http/ { print $4 }' "$source_file" 2>/dev/null)
	if [ -n "$repository" ] && existing_source >/dev/null; then
		rm -f "$source_file" "$key_file"
	elif [ -n "$repository" ]; then
		write_source
	fi
	is_ours "$old_pin_file" || return 0
	pattern=$(sed -n 's/^Pin: version //p' "$old_pin_file")
	version=$(dpkg-query -W -f '${Version}' salt-minion 2>/dev/null)
	# A minion that has moved past the pin must not be pulled back by the next update.
	# shellcheck disable=SC2254 # apt's pattern is a glob.
	case $version in $pattern | '') must cp "$old_pin_file" "$pin_file" ;; *) put_pin "$version" ;; esac
	rm -f "$old_pin_file"
}

# The priority is one above that of the pin in Salt's install guide.
write_pin() {
	[ -n "$repository" ] || [ -e "$pin_file" ] || return 0
	if [ "$pin" = "${pin%%.*}" ]; then put_pin "$pin.*"; else put_pin "$version"; fi
}

put_pin() {
	printf '# %s.\nPackage: salt-*\nPin: version %s\nPin-Priority: 1002\n' "$signature" "$1" | put "$pin_file" || exit
}

remove_repository() {
	[ ! -e "$source_file" ] || rm -f "$(lists_of "$source_file")"_dists_stable_*
	rm -f "$source_file" "$address_file" "$key_file" "$pin_file" "$old_pin_file"
}

tidy() { release_service; }

# What dpkg cannot configure here for want of another package, the install completes.
repair() {
	hold_service || die "cannot write $policy"
	for file in /var/lib/dpkg/updates/[0-9]*; do
		[ -e "$file" ] && broken=1
	done
	[ -n "$broken" ] || return 0
	# apt takes a package that was cut off while unpacking for installed. Its configuration stays.
	torn=$(dpkg-query -W -f '${Package} ${Status}\n' salt-minion salt-common 2>/dev/null | sed -n 's/ .* half-installed$//p')
	[ -z "$torn" ] || must run_dpkg --remove --force-remove-reinstreq --force-depends $torn
	patiently run_dpkg --configure -a || ! logged "$lock_messages" || die "$(cat "$log")"
}

upgrade_system() {
	refresh
	must apt_with apt-get -qy --allow-downgrades upgrade
}

apt_get_install() { apt_with apt-get -qy --no-install-recommends --no-remove --allow-downgrades ${broken:+--fix-broken} install "$@"; }

# The host's lists are refreshed only once they have proved too old.
apt_install() {
	if ! patiently apt_get_install ${fetch:+--download-only} "$@" $extras; then
		[ -z "${refreshed:-}" ] || die "$(tail -n 60 "$log")"
		logged 'unmet dependencies|Unable to locate|no installation candidate|Failed to fetch' || die "$(tail -n 60 "$log")"
		refresh
		must apt_get_install ${fetch:+--download-only} "$@" $extras
	fi
	[ -z "$fetch" ] || keep_downloads "$@" $extras
}

# keep_downloads puts all that an install needs into $kept/new. apt's cache may be cleaned
# at any time, and never holds the packages of a file: source.
keep_downloads() {
	must apt_get_install --simulate "$@"
	# The lines are "Inst NAME [OLD VERSION] (VERSION ORIGINS [ARCHITECTURE])". Uploaded files have the origin local-deb.
	sed -n '/local-deb/d; s/^Inst \([^ ]*\) [^(]*(\([^ ]*\) [^)]*\[\([^]]*\)\]).*/\1 \2 \3/p' "$log" >"$run/private/needed"
	archives=''
	eval "$(apt-config shell archives Dir::Cache::archives/d)"
	while read -r name needed architecture; do
		file=$archives${name%:*}_$(echo "$needed" | sed 's/:/%3a/')_$architecture.deb
		if [ -e "$file" ]; then
			must mv "$file" "$kept/new"
		else
			(cd "$kept/new" && must apt_with apt-get -q download "$name=$needed") </dev/null || exit
		fi
	done <"$run/private/needed"
}

install_version() { apt_install "salt-minion=$version" "salt-common=$version"; }

install_extras() { [ -z "$extras" ] || apt_install; }

# dpkg alone saves reading apt's lists, but unpacks before it checks versions. So it
# gets only a first install of Salt's two packages, with every dependency in place.
install_files() {
	if [ -n "$fetched" ]; then
		# If a source lists the same version, apt takes it from there.
		only=/dev/null
		must with_source apt_get_install "$@"
		return
	fi
	if [ -n "$fresh" ] && [ -z "$extras$broken" ] && [ "$(present $needs | wc -l)" -eq "$(echo $needs | wc -w)" ]; then
		patiently run_dpkg -i "$@" && return
		logged 'dependency problem' || die "$(tail -n 60 "$log")"
		must run_dpkg --remove salt-minion salt-common
	fi
	apt_install "$@"
}

present() {
	dpkg-query -W -f '${Status},${Package},${Provides}\n' | awk -F ', *' -v names="$*" '
		$1 ~ / installed$/ { for (i = 2; i <= NF; i++) { sub(/ .*/, "", $i); have[$i] = 1 } }
		END { n = split(names, name, " "); for (i = 1; i <= n; i++) if (name[i] in have) print name[i] }'
}

remove_packages() {
	repair
	set -- salt-minion
	[ -n "$shared" ] || set -- "$@" salt-common
	must run_dpkg --purge --force-remove-reinstreq "$@"
}
