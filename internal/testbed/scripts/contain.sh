#!/bin/sh
# As PID 1 of new namespaces, makes $1 the root and runs the remaining arguments.
set -eu
cd "$1"
shift

mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs -o mode=755 tmpfs dev
mkdir -m 1777 dev/pts dev/shm run/lock
mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty dev/
cp -P /dev/fd /dev/stdin /dev/stdout /dev/stderr dev/
ln -s pts/ptmx dev/ptmx

pivot_root . mnt
cd /
hash -r
umount -l /mnt
exec "$@"
