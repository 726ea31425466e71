#!/bin/sh
# Installs and enables a daemon from the debs in $1, without starting it.
set -eu
debs=$1 daemon=$2
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive dpkg --force-confold -i "$debs"/salt-common_*.deb "$debs/$daemon"_*.deb
update-rc.d "$daemon" defaults
rm -r /usr/sbin/policy-rc.d "$debs"
