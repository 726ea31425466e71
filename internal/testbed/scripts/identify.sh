#!/bin/sh
set -eu
name=$1 host_key=$2 host_public_key=$3 operator_key=$4

echo "$name" >/etc/hostname
hostname "$name"
printf '127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n' "$name" >/etc/hosts
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
: >/var/log/sshd.log
echo "$host_public_key" >/etc/ssh/ssh_host_ed25519_key.pub

umask 077
printf %s "$host_key" >/etc/ssh/ssh_host_ed25519_key
mkdir -p /root/.ssh /home/vagrant/.ssh
echo "$operator_key" | tee /root/.ssh/authorized_keys >/home/vagrant/.ssh/authorized_keys
chown -R vagrant: /home/vagrant/.ssh
