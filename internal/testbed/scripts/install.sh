#!/bin/sh
# Installs /debs/*.deb into an image, starting nothing.
set -eu
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive find /debs -name '*.deb' \
	-exec apt-get install -qq -y --no-install-recommends {} +
rm -r /debs /usr/sbin/policy-rc.d
