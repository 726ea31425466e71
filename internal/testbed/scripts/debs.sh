#!/bin/sh
# Packs what onedir.sh left in DIR with the release's own Debian packaging, and leaves only the debs.
set -eu
dir=$1
umask 022
cd "$dir/source"
cp -a pkg/debian debian
chmod +x debian/salt-common.install
mkdir -p debian/salt-common/opt/saltstack debian/salt-master/etc/salt
mv "$dir/salt" debian/salt-common/opt/saltstack/
sed 's/#user: root/user: salt/' conf/master >debian/salt-master/etc/salt/master

export DH_OPTIONS='-Nsalt-dbg -Nsalt-ssh'
for step in installdirs install installdebconf systemd_enable installinit systemd_start link installdeb gencontrol; do
	"dh_$step"
done
dh_builddeb -- -Zzstd -z3 --no-uniform-compression
find "$dir" -mindepth 1 -maxdepth 1 ! -name '*.deb' -exec rm -r {} +
