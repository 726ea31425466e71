#!/bin/sh
# Makes an image bootable. The kernel has NVMe and ext4 built in, so it needs no initramfs.
set -eu
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive INITRD=No apt-get install -qq -y --no-install-recommends /debs/*.deb
rm -r /debs /usr/sbin/policy-rc.d

cat >/etc/systemd/system/network.service <<'END'
[Unit]
Before=network.target
Wants=network.target

[Service]
Type=oneshot
ExecStart=modprobe -a virtio_pci virtio_net
ExecStart=ip address add 10.77.255.15/16 dev eth0
ExecStart=ip link set eth0 up

[Install]
WantedBy=multi-user.target
END
systemctl enable network.service
systemctl mask getty.target apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer
