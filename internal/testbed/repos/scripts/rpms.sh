#!/bin/sh
# Turns each trees/NAME_VERSION_ARCH[_REQUIREMENT] into an rpm.
# Once it is installed, each runs /root/rpm-hook with its name, if a test has put one there.
set -eu
for tree in "$PWD"/trees/*; do
	IFS=_ read -r name version arch requirement <<END
${tree##*/}
END
	[ "$name" != salt-minion ] || requirement="salt = $version-0"
	case $arch in amd64) arch=x86_64 ;; arm64) arch=aarch64 ;; esac
	cat >build.spec <<END
Name: $name
Version: $version
Release: 0
Summary: A stand-in for tests
License: none
AutoReqProv: no
${requirement:+Requires: $requirement}
%description
A stand-in for tests.
%post
[ ! -x /root/rpm-hook ] || /root/rpm-hook %{name}
%install
cp -a "$tree/." %{buildroot}
%files
$(cd "$tree" && find . -path ./opt/saltstack/salt -printf '%%dir /%P\n' -o -path './opt/saltstack/salt/*' -type d -printf '%%dir /%P\n' \
		-o ! -type d \( -path './etc/*' -printf '%%config(noreplace) /%P\n' -o -printf '/%P\n' \))
END
	rpmbuild --quiet -bb --target "$arch-linux" --dbpath "$PWD/build/db" --define "_topdir $PWD/build" --define "_rpmdir $PWD" \
		--define '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' --define '_binary_payload w1.gzdio' \
		--define '__os_install_post %{nil}' --define '_build_id_links none' build.spec
done
rm -r trees build build.spec
