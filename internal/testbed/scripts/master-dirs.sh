#!/bin/sh
# Makes a master's directories ahead of its first start, so that they can be watched.
set -eu
user=$1 pki=$2 keys=$3 cache=$4

mkdir -p "$cache" /var/log/salt
cd "$keys"
mkdir -p minions minions_pre minions_rejected minions_denied minions_autosign
chmod 700 "$pki" "$keys"
chmod 750 minions*
touch /var/log/salt/events.jsonl
chown -R "$user:" "$pki" "$keys" "$cache" /var/log/salt/events.jsonl
