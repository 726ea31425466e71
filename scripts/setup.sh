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

# Tests start servers of their own, so the packages' services run neither now nor at boot.
install_debian() (
	policy=/usr/sbin/policy-rc.d
	# The machine's own policy may allow starts. One already set aside is from a killed run.
	[ -e $policy.saved-by-setup ] || [ ! -e $policy ] || mv $policy $policy.saved-by-setup
	trap 'rm -f $policy; [ ! -e $policy.saved-by-setup ] || mv $policy.saved-by-setup $policy; disable_services "$@"' EXIT
	trap 'exit 130' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod 755 $policy
	# A source that has nothing to do with these packages may be down.
	apt-get -qq update 2>/dev/null || true
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y --no-install-recommends "$@" >/dev/null
)

disable_services() {
	dpkg --listfiles "$@" 2>/dev/null | while read -r file; do
		case $file in
		/etc/init.d/*) update-rc.d "${file##*/}" disable ;;
		*/systemd/system/*.service | */systemd/system/*.socket | */systemd/system/*.timer) systemctl disable "${file##*/}" ;;
		esac >/dev/null 2>&1 || true
	done
}

if [ -n "$debian" ]; then
	echo "Installing from Debian:$debian"
	# shellcheck disable=SC2086 # one word a package
	install_debian $debian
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
