#!/bin/sh
# Furnishes the namespaces that the tests run in.
set -eu
scratch=$1 address=$2 address6=$3

mount --make-rprivate /
mount -t proc proc /proc
mkdir -p "$scratch"
mount -t tmpfs -o mode=755 tmpfs "$scratch"

ip -batch - <<END
link set lo up
link add name bridge0 address 02:77:00:00:00:01 type bridge mcast_snooping 0
address add $address/16 dev bridge0
address add $address6/64 dev bridge0 nodad
link set bridge0 up
END
