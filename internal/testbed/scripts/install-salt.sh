#!/bin/sh
# Installs the named packages from the debs in $1, with their services disabled.
set -eu
debs=$1
shift
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
for package in salt-common "$@"; do
	echo "$debs/$package"_*.deb
done | DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 xargs dpkg --force-confold -i
for package; do
	update-rc.d -f "$package" remove
	rm -f "/etc/systemd/system/multi-user.target.wants/$package.service"
done
[ ! -d /run/systemd/system ] || systemctl daemon-reload
rm -r /usr/sbin/policy-rc.d "$debs"
