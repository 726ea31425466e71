#!/bin/sh
# Makes the debs in $1 one of this host's apt sources.
set -eu
cd "$1"
for deb in *.deb; do
	dpkg-deb --field "$deb"
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum <"$deb" | cut -d' ' -f1)"
done >Packages
echo "deb [trusted=yes] file:$1 ./" >/etc/apt/sources.list.d/local.list
apt-get -qq update
