#!/bin/sh
# Writes edited.deb: the deb $1, or else an empty one, with the control fields in the other arguments.
set -eu
if [ -n "$1" ]; then
	dpkg-deb --raw-extract "$1" tree
else
	mkdir -m 755 tree tree/DEBIAN
	printf '%s\n' 'Version: 1.0' 'Architecture: all' 'Maintainer: Tests <packages@example.com>' 'Description: nothing' >tree/DEBIAN/control
fi
shift
for field; do
	sed -i -e "/^${field%%:*}:/d" -e "/^Description:/i $field" tree/DEBIAN/control
done
dpkg-deb --root-owner-group -Zgzip -z1 --build tree edited.deb
rm -r tree
