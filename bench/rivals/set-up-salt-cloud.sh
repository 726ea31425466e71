#!/bin/sh
# Gives this master salt-cloud, a saltify provider and a profile.
set -eu
DEBIAN_FRONTEND=noninteractive dpkg -i /root/debs/salt-cloud_*.deb
# salt-cloud runs as the user of the master.
chown salt /etc/salt/key
chmod 600 /etc/salt/key
cd /etc/salt
mkdir -p cloud.deploy.d cloud.providers.d cloud.profiles.d
cp /root/rivals/deploy.sh cloud.deploy.d/local.sh
echo 'saltify: {driver: saltify}' >cloud.providers.d/bench.conf
echo 'metal: {provider: saltify, ssh_username: root, key_filename: /etc/salt/key, script: local}' >cloud.profiles.d/bench.conf
