#!/bin/sh
# Indexes and signs pool/*.deb in the current directory.
set -eu
for arch in amd64 arm64; do
	mkdir -p "dists/stable/main/binary-$arch"
	for deb in pool/*.deb; do
		case $(dpkg-deb --field "$deb" Architecture) in "$arch" | all) ;; *) continue ;; esac
		dpkg-deb --field "$deb"
		printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum <"$deb" | cut -c -64)"
	done >"dists/stable/main/binary-$arch/Packages"
	gzip -k "dists/stable/main/binary-$arch/Packages"
done

cd dists/stable
{
	printf 'Suite: stable\nCodename: stable\nComponents: main\nArchitectures: amd64 arm64\nDate: %s\nSHA256:\n' "$(date -Ru)"
	for index in main/*/*; do
		echo " $(sha256sum <"$index" | cut -c -64) $(wc -c <"$index") $index"
	done
} >Release
gpg --batch --clearsign --output InRelease Release
gpg --batch --armor --detach-sign --output Release.gpg Release
