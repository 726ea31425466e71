#!/bin/sh
# Gives salt-cloud a saltify provider and two profiles: one with its own
# bootstrap-salt, told to use the host's sources, and one with deploy.sh.
set -eu
# salt-cloud runs as the user of the master.
chown salt /etc/salt/key
chmod 600 /etc/salt/key
cd /etc/salt
mkdir -p cloud.deploy.d cloud.providers.d cloud.profiles.d
cp /root/rivals/deploy.sh cloud.deploy.d/local.sh
echo 'saltify: {driver: saltify}' >cloud.providers.d/bench.conf
cat >cloud.profiles.d/bench.conf <<'END'
bootstrap: {provider: saltify, ssh_username: root, key_filename: /etc/salt/key, script_args: -r}
bare: {provider: saltify, ssh_username: root, key_filename: /etc/salt/key, script: local}
END
