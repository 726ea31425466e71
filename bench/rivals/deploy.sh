#!/bin/sh
# Stands for bootstrap-salt, without its system checks, apt-get update and pauses.
# That name in this text makes salt-cloud pass "-c DIR", where the key and configuration are.
set -eu
mkdir -p /etc/salt/pki/minion
cp "$2/minion" /etc/salt/minion
cp "$2/minion.pem" "$2/minion.pub" /etc/salt/pki/minion/
DEBIAN_FRONTEND=noninteractive apt-get -qqy --no-install-recommends -o Dpkg::Options::=--force-confold install salt-minion
