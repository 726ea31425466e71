#!/bin/sh
# Downloads into ROOT/debs what ROOT lacks to satisfy DEPENDS, with this machine's apt settings.
set -eu
state=$1 root=$2 depends=$3

mkdir -p "$state/lists/partial" "$state/empty" "$root/debs/partial"
apt() {
	apt-get -qq -o Dir::Etc::SourceList="$root/etc/apt/built-from" -o Dir::Etc::SourceParts="$state/empty" \
		-o Dir::State::Lists="$state/lists" -o Dir::State::status="$root/var/lib/dpkg/status" \
		-o Dir::Cache="$state" -o Dir::Cache::archives="$root/debs" -o APT::Sandbox::User=root \
		-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=srcpkgcache.bin \
		-o Acquire::Languages=none -o Acquire::Retries=3 "$@"
}
# systemd must not come in as somebody's dependency where another init was chosen.
set -- "$depends"
case $depends in
*systemd*) ;;
*) [ -e "$root/usr/bin/systemctl" ] || set -- "$depends" 'Conflicts: systemd' ;;
esac
download() { apt satisfy -y --download-only --no-install-recommends "$@"; }

download "$@" || { apt update && download "$@"; }
