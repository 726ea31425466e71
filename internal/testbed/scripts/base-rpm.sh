#!/bin/sh
# Builds $1/base.rpm, which has no files. It tells rpm that the host has what Salt's packages require, as Debian does.
set -eu
cd "$1"
cat >base.spec <<'END'
Name: base
Version: 1
Release: 0
Summary: What a distribution provides
License: none
BuildArch: noarch
Provides: /bin/sh /usr/bin/getent /usr/sbin/groupadd /usr/sbin/useradd /usr/sbin/usermod
Provides: coreutils dmidecode findutils grep openssl pciutils sed systemd which
%description
What a distribution provides.
%files
END
rpmbuild --quiet -bb --dbpath "$PWD/build/db" --define "_topdir $PWD/build" base.spec
mv build/RPMS/noarch/base-*.rpm base.rpm
rm -r build base.spec
