#!/bin/sh
# Installs the release $2 of Debian into $1, with this machine's mirror, proxy and checks of apt.
set -eu
root=$1 suite=$2

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
: "${mirror:?apt knows no Debian mirror; run apt-get update on a Debian machine}"

# The last --include is for salt-minion, and for Salt on Debian's Python.
mmdebstrap --quiet --mode=root --variant=apt \
	--include=ca-certificates,init-system-helpers,iproute2,mount,netbase,openssh-server,procps \
	--include=sudo,sysv-rc,sysvinit-utils,tini,util-linux,xz-utils \
	--include=dctrl-tools,libexpat1,libffi8,libsqlite3-0 \
	--aptopt="$(apt-config dump | grep -iE '^Acquire::(https?::Proxy|Check-)' || echo '// none')" \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt=force-unsafe-io \
	"$suite" "$root" "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"

# Hosts have no way out. The list is kept for downloads on their behalf.
mv "$root/etc/apt/sources.list" "$root/etc/apt/built-from"
rm -f "$root/etc/apt/apt.conf.d/99mmdebstrap"
