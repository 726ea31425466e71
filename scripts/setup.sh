#!/bin/sh
# Installs what the given lists name and this machine lacks: Debian packages from
# *.apt, and conda-forge packages from *.conda into $TOOLS. One package a line.
set -eu
: "${TOOLS:=/var/cache/saltstrap-test/tools}"

# listed SUFFIX FILE... prints the packages in the files that end in SUFFIX.
listed() {
	suffix=$1
	shift
	for file; do
		case $file in *"$suffix") sed 's/#.*//' "$file" && echo ;; esac
	done | sort -u
}

debian=
for package in $(listed .apt "$@"); do
	[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || debian="$debian $package"
done
conda=
for package in $(listed .conda "$@"); do
	[ -e "$TOOLS/env/$package/installed" ] || conda="$conda $package"
done
[ -n "$debian$conda" ] || exit 0

if [ "$(id -u)" != 0 ]; then
	echo "Not root, so not installing:$debian$conda" >&2
	exit 0
fi
mkdir -p "$TOOLS/bin"
exec 9>"$TOOLS/lock"
flock 9

if [ -n "$debian" ]; then
	echo "Installing from Debian:$debian"
	# A source that has nothing to do with these packages may be down.
	apt-get -qq update 2>/dev/null || true
	# shellcheck disable=SC2086 # one word a package
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends $debian >/dev/null
fi

if [ -n "$conda" ] && ! command -v micromamba >/dev/null; then
	echo "No micromamba, so not installing:$conda" >&2
	exit 0
fi
# An environment each keeps one package's libraries from holding back another's.
for package in $conda; do
	prefix=$TOOLS/env/$package
	[ ! -e "$prefix/installed" ] || continue
	echo "Installing from conda-forge: $package"
	micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$package" >/dev/null
	ln -sf "$prefix"/bin/* "$TOOLS/bin/"
	touch "$prefix/installed"
done
