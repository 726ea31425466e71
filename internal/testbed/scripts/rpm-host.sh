#!/bin/sh
# Makes Debian pass for a system whose package manager is $1, and installs the rpm $2.
set -eu
manager=$1 base=$2

pose_as() {
	rm /etc/os-release
	printf 'NAME="%s"\nID=%s\nID_LIKE="%s"\nVERSION_ID="%s"\n' "$@" >/etc/os-release
}
case $manager in
dnf4) pose_as 'Rocky Linux' rocky 'rhel centos fedora' 9.4 ;;
dnf5) pose_as 'Fedora Linux' fedora '' 44 ;;
zypper) pose_as 'openSUSE Leap' opensuse-leap 'suse opensuse' 15.6 ;;
esac

# On those systems sh is bash. Debian's rpm keeps a database for each user, and its dnf cannot tell the release.
ln -sf bash /bin/sh
mkdir -p /etc/rpm /etc/dnf/vars /etc/yum.repos.d
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 9 >/etc/dnf/vars/releasever

if [ "$manager" = dnf5 ]; then
	ln -s dnf5 /usr/bin/dnf
	# Debian turns on two optional plugins. One makes a repository of every download. The other
	# gives each script a /tmp of its own, and Salt's scripts leave notes for each other there.
	rm /etc/dnf/libdnf5-plugins/local.conf /usr/lib/rpm/macros.d/macros.transaction_unshare
fi
rpm --initdb
rpm -i --nosignature "$base"
rm "$base"
