#!/bin/sh
# Builds the rpms salt and salt-minion in DIR with the release's own salt.spec, from the tree in the salt-common of DEBS.
set -eu
dir=$1 debs=$2 version=$3 sha256=$4
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1
unset PYTHONPATH PYTHONHOME
umask 022
work=$dir/work
mkdir -p "$work/source"
cd "$work"

dpkg-deb --extract "$debs"/salt-common_*.deb root
echo "salt==$version --hash=sha256:$sha256" >salt.txt
root/opt/saltstack/salt/bin/python3 -m pip --quiet download --no-deps --no-binary salt --no-build-isolation --requirement salt.txt
tar -xzf "salt-$version.tar.gz" -C source --strip-components=1 --no-same-owner --exclude="salt-$version/tests"

# The spec's %posttrans deletes all compiled files and makes them again.
tar -cf salt.tar -C root/opt/saltstack --exclude=__pycache__ salt

# Debian's rpm lacks the macros of an rpm distribution, and would strip and scan every file.
SALT_ONEDIR_ARCHIVE=$work/salt.tar rpmbuild --quiet -bb --nodeps --dbpath "$work/db" \
	--define "_topdir $work/rpm" --define "_salt_src $work/source" --define '_unitdir /usr/lib/systemd/system' \
	--define '_buildshell /bin/bash' --define '__os_install_post %{nil}' \
	--define 'debug_package %{nil}' --define '_no_recompute_build_ids #' \
	--define '_use_internal_dependency_generator 0' --define '__find_requires %{nil}' --define '__find_provides %{nil}' \
	source/pkg/rpm/salt.spec
mv rpm/RPMS/*/salt-"$version"-*.rpm rpm/RPMS/*/salt-minion-"$version"-*.rpm "$dir"
cd "$dir"
rm -r "$work"
