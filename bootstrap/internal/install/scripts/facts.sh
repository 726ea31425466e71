#!/bin/sh
# Prints what decides how Salt is installed here. It runs on every host in every
# run, so it changes nothing and starts neither Python nor a package manager.

has() { command -v "$1" >/dev/null 2>&1; }

ID='' ID_LIKE='' VERSION_ID=''
for file in /etc/os-release /usr/lib/os-release; do
	# shellcheck disable=SC1090
	[ -r "$file" ] && . "$file" && break
done
platform=$(uname -sm)
arch=${platform##* }
[ "${platform% *}" = Linux ] || echo "kernel=${platform% *}"

manager=''
case " $ID $ID_LIKE " in
*" debian "* | *" ubuntu "*) has apt-get && manager=apt ;;
*suse* | *" sles "*) has zypper && manager=zypper ;;
*" rhel "* | *" fedora "* | *" centos "*) if has dnf; then manager=dnf; elif has yum; then manager=yum; fi ;;
*" alpine "*) has apk && manager=apk ;;
esac

# A system whose manager we do not drive may have Salt from packages all the same.
database=$manager
if [ -z "$manager" ] && has rpm; then database=dnf; elif [ -z "$manager" ] && has dpkg-query; then database=apt; fi

# One line for each Salt package: its name, its version and whether it is whole.
salt_packages() {
	roles='salt-minion salt-master salt-ssh salt-syndic salt-api salt-cloud'
	# shellcheck disable=SC2086
	case $database in
	apt) dpkg-query -W -f '${Package} ${Version} ${Status}\n' salt-common $roles |
		sed -n -e '/ config-files$/d; / not-installed$/d' \
			-e 's/ [a-z]* ok installed$/ whole/p; t' -e 's/ [a-z]* ok triggers-[a-z]*$/ whole/p; t' -e p ;;
	dnf | yum | zypper) rpm -q --qf '%{NAME} %{VERSION}-%{RELEASE} whole\n' salt $roles | sed -n '/ whole$/p' ;;
	apk) sed -n '/^P:salt\(-minion\|-master\)\{0,1\}$/{N;s/^P:\(.*\)\nV:\(.*\)/\1 \2 whole/p;}' /lib/apk/db/installed ;;
	esac 2>/dev/null
}

minion='' base='' broken='' origin=''
while read -r name version state; do
	[ -n "$name" ] || continue
	[ "$state" = whole ] || broken=1
	case $name in
	salt-minion) [ -z "$minion" ] || broken=1; minion=$version ;;
	salt | salt-common) [ -z "$base" ] || broken=1; base=$version ;;
	*) echo "shared=$version"; continue ;;
	esac
	echo "listed=$version"
done <<END
$(salt_packages)
END
[ -z "$minion" ] || [ "${base:-$minion}" = "$minion" ] || broken=1
[ ! -e /var/lib/saltstrap/torn ] || broken=1
[ -z "$broken" ] || minion=''
[ -z "$base" ] || echo "base=$base"

# The tree may be replaced or deleted only if we unpacked it, and nothing else has come to use it.
tree=/opt/saltstack/salt
if [ -e $tree/.saltstrap ]; then
	# shellcheck disable=SC3013 # Every shell has -ef.
	if [ -n "$base" ] || [ "$(command -v salt-master)" -ef $tree/salt-master ] ||
		grep -qs $tree/salt-master /etc/systemd/system/*.service /etc/init.d/*; then echo foreign_tree=1; fi
elif [ -e $tree/bin/python3 ] || [ -e $tree/salt-master ] || [ -e $tree/salt-minion ]; then
	echo foreign_tree=1
fi

if [ -n "$minion" ] && [ -z "$manager" ]; then
	origin=other
elif [ -z "$minion$broken" ]; then
	if [ -r $tree/.saltstrap ]; then
		origin=onedir
		read -r minion <$tree/.saltstrap
	elif has salt-minion && [ ! -e /var/lib/saltstrap/install ]; then
		origin=other minion=unknown
		for file in /usr/lib*/python*/*-packages/salt-[0-9]*-info /usr/local/lib*/python*/*-packages/salt-[0-9]*-info \
			/opt/saltstack/salt/lib/python*/site-packages/salt-[0-9]*-info; do
			[ -e "$file" ] && minion=${file##*/salt-} && minion=${minion%%-*} && minion=${minion%.[a-z]*}
		done
	fi
fi
[ ! -e /var/lib/saltstrap/install ] || broken=1
[ -e /usr/sbin/policy-rc.d ] && grep -qs 'Written by saltstrap' /usr/sbin/policy-rc.d && broken=1

file=/etc/apt/sources.list.d/saltstrap.list
if [ -e /etc/apt/preferences.d/saltstrap ] || { [ -e $file ] && grep -q '] http' $file; }; then echo old_sources=1; fi
for file in /etc/yum.repos.d/saltstrap.repo /etc/zypp/repos.d/saltstrap.repo; do
	if [ -e $file ] && [ -n "$minion" ] && [ -z "$origin" ] && ! grep -q '^# Pin: ' $file; then echo old_sources=1; fi
done

kept=/var/lib/saltstrap/upgrade
[ ! -d $kept ] || echo leftover=1
if [ -e $kept/ready ] && read -r version <$kept/from; then
	echo "kept=$version"
	for file in "$kept"/former/*.*; do [ ! -e "$file" ] || echo kept_packages=1; done
	[ -n "$minion" ] || [ ! -e $kept/former/salt.tar ] || origin=onedir
fi
[ -e /var/lib/saltstrap/unobtainable ] && read -r version </var/lib/saltstrap/unobtainable && echo "unobtainable=$version"

python='' modules=''
for file in "$tree"/lib/python3.*/os.py; do
	[ -e "$file" ] && python=${file%/*} && python=${python##*/python}
done
for file in "$tree/extras-$python"/*.dist-info "/var/lib/salt/minion/extras-$python"/*.dist-info; do
	[ -e "$file" ] && file=${file##*/} && modules=${modules:+$modules, }${file%%-*}
done
printf '%s\n' "python=$python" "modules=$modules"

service=''
if [ -d /run/systemd/system ]; then
	init=systemd
	for file in /etc/systemd/system /run/systemd/system /usr/local/lib/systemd/system /usr/lib/systemd/system /lib/systemd/system; do
		[ -e "$file/salt-minion.service" ] && service=1
	done
elif [ -d /run/openrc ] && has rc-service; then
	init=openrc
else
	init=sysv
fi
[ -e /etc/init.d/salt-minion ] && service=1

glibc=''
for file in /lib64/ld-linux-x86-64.so.2 /lib/ld-linux-aarch64.so.1 /lib64/ld-linux-aarch64.so.1; do
	[ -e "$file" ] && glibc=1
done
# A 32-bit system may run on a 64-bit kernel.
[ -n "$glibc" ] || [ "$manager" != apt ] || arch=$(dpkg --print-architecture)
for file in /lib/ld-musl-*; do
	[ -e "$file" ] && [ "$manager" != apt ] && glibc=''
done

downloader=''
for file in /usr/libexec/platform-python python3 wget curl; do
	has "$file" && downloader=$file
done
[ "$manager" != apt ] || downloader=apt

printf '%s\n' "os=${ID:-linux}" "release=$VERSION_ID" "arch=$arch" "manager=$manager" "minion=$minion" "origin=$origin" \
	"broken=$broken" "init=$init" "downloader=$downloader"
[ -n "$service" ] || echo lacks=service
[ -n "$glibc" ] || echo lacks=glibc
has xz || echo lacks=xz
