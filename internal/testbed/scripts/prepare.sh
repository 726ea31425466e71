#!/bin/sh
# Turns plain Debian into a test host: a user, a logging sshd, and enough of an
# init for invoke-rc.d, reboot and shutdown to work.
set -eu

useradd --create-home --shell /bin/bash --groups sudo vagrant
echo vagrant:vagrant | chpasswd
rm -f /etc/ssh/ssh_host_*
: >/etc/resolv.conf
echo 'SSHD_OPTS="-E /var/log/sshd.log"' >/etc/default/ssh

program() {
	{ echo '#!/bin/sh'; cat; } >"$1"
	chmod 755 "$1"
}
program /sbin/init <<'END'
trap 'exit 10' USR1
trap 'exit 0' USR2
echo $$ >/run/init.pid
echo up
exec >/dev/null 2>&1
while :; do sleep 86400 & wait; done
END
program /sbin/runlevel <<'END'
echo N 2
END
program /sbin/shutdown <<'END'
signal=USR2
case " $* " in *" -r "*) signal=USR1 ;; esac
setsid sh -c "sleep 1; kill -$signal $(cat /run/init.pid)" </dev/null >/dev/null 2>&1 &
END
echo 'exec /sbin/shutdown -r' | program /sbin/reboot
echo 'exec /sbin/shutdown -h' | program /sbin/poweroff
echo 'exec /sbin/shutdown -h' | program /sbin/halt
