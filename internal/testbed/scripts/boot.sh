#!/bin/sh
# PID 1 of a host with systemd. It waits for a line, so that the host can be set up before anything runs.
set -eu
mount -t cgroup2 cgroup2 /sys/fs/cgroup
touch /dev/console
mount --bind /dev/null /dev/console
cat /proc/sys/kernel/random/uuid >/run/boot_id
mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
mount --make-rshared /

echo up
exec >/dev/null 2>&1
read -r _
exec env -i container=other /sbin/init </dev/null
