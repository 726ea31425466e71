#!/bin/sh
# Usage: dist.sh VERSION 'OS/ARCH ...' 'FORMAT ...'
# Fills dist/ with archives, packages and their checksums.
set -eu
umask 022
version=$1 platforms=$2 formats=$3

# Package versions start with a digit, have no hyphen, and sort "~" before a release.
case ${version#v} in
[0-9]*.*) number=${version#v} ;;
*) number=0.0.0+g$version ;;
esac
number=$(echo "$number" | sed -E 's/-(alpha|beta|rc)/~\1/; s/-/+/; s/-/./g')
maintainer=${MAINTAINER:-$(git log -1 --format='%cn <%ce>')}

need() {
	command -v "$1" >/dev/null && return
	echo "$1 is missing: install $2, or leave its format out, as in: make dist FORMATS=tar" >&2
	exit 1
}
for format in $formats; do
	case $format in
	tar) ;;
	deb) need dpkg-deb dpkg ;;
	rpm) need rpmbuild rpm ;;
	*)
		echo "unknown format $format: FORMATS may hold tar, deb and rpm" >&2
		exit 64
		;;
	esac
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# stage PREFIX lays the files out under $root.
stage() {
	root=$work/root
	rm -rf "$root"
	packaging/install.sh "$work/saltstrap" "$root" "$1" >/dev/null
	mkdir -p "$root$1/share/doc/saltstrap"
	cp -R README.md CHANGELOG.md CONTRIBUTING.md docs "$root$1/share/doc/saltstrap"
}

build_tar() {
	stage /usr/local
	[ "$os" = linux ] || rm -r "${root:?}/usr/local/lib"
	name=saltstrap_${number}_${os}_$arch
	mv "$root/usr/local" "$root/$name"
	tar -C "$root" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
}

build_deb() {
	stage /usr
	gzip -9n "$root/usr/share/man/man1/saltstrap.1"
	mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
	size=$(du -sk "$root" | cut -f1)
	mkdir "$root/DEBIAN"
	{
		cat packaging/control
		printf 'Version: %s\nArchitecture: %s\nMaintainer: %s\nInstalled-Size: %s\n' "$number" "$arch" "$maintainer" "$size"
	} >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/saltstrap_${number}_$arch.deb" >/dev/null
}

build_rpm() {
	stage /usr
	gzip -9n "$root/usr/share/man/man1/saltstrap.1"
	rpmbuild --quiet -bb --target "$(echo "$arch" | sed 's/amd64/x86_64/; s/arm64/aarch64/')-linux" \
		--define "_topdir $work/rpm" --define "number $number" --define "staged $root" packaging/saltstrap.spec >/dev/null
	mv "$work"/rpm/RPMS/*/*.rpm dist
}

rm -rf dist
mkdir dist
for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	echo "Building $platform"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/saltstrap" ./cmd/saltstrap
	for format in $formats; do
		case $os/$format in
		*/tar) build_tar ;;
		linux/deb) build_deb ;;
		linux/rpm) build_rpm ;;
		esac
	done
done
cd dist
sha256sum saltstrap* >SHA256SUMS
ls
