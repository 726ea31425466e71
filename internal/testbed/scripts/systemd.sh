#!/bin/sh
# Fits an image that has systemd to a light host.
set -eu

# These want the real kernel or a terminal, or spend CPU on what no test needs.
systemctl --quiet mask \
	systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service systemd-pstore.service systemd-remount-fs.service \
	systemd-udevd.service systemd-udev-trigger.service systemd-random-seed.service systemd-journald-audit.socket \
	kmod-static-nodes.service modprobe@.service getty.target console-getty.service \
	sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
	dev-mqueue.mount proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount \
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer dnf-makecache.timer fstrim.timer e2scrub_all.timer e2scrub_reap.service \
	systemd-tmpfiles-clean.timer systemd-tmpfiles-setup-dev.service systemd-tmpfiles-setup-dev-early.service \
	ldconfig.service systemd-sysusers.service systemd-firstboot.service systemd-journal-catalog-update.service systemd-journal-flush.service \
	systemd-update-done.service systemd-update-utmp.service systemd-update-utmp-runlevel.service systemd-machine-id-commit.service
mkdir -p /etc/systemd/system-generators
for generator in /lib/systemd/system-generators/*; do
	case $generator in
	*/systemd-sysv-generator) ;;
	*) ln -s /dev/null /etc/systemd/system-generators/"${generator##*/}" ;;
	esac
done
systemctl --quiet set-default multi-user.target

# What a test's setup leaves in /tmp is still there after the boot.
systemctl --quiet mask tmp.mount
ln -s /dev/null /etc/tmpfiles.d/tmp.conf

# D-Bus would keep the image's id on every host.
ln -sf /etc/machine-id /var/lib/dbus/machine-id

setting() {
	mkdir -p "/etc/systemd/$1.d"
	cat >"/etc/systemd/$1.d/testbed.conf"
}
setting journald.conf <<'END'
[Journal]
Storage=volatile
RuntimeMaxUse=16M
ReadKMsg=no
Audit=
END
# A host may not ask the kernel for a reboot, so it asks the testbed.
setting system/systemd-reboot.service <<'END'
[Unit]
SuccessAction=exit-force
SuccessActionExitStatus=10
END
