#!/bin/sh
# Writes edited.deb: original.deb, with the commands $1 at the end of its postinst.
set -eu
dpkg-deb --raw-extract original.deb tree
sed -i '/^exit 0$/d' tree/DEBIAN/postinst
printf '%s\n' "$1" >>tree/DEBIAN/postinst
dpkg-deb --root-owner-group -Zgzip -z1 --build tree edited.deb
rm -r tree
