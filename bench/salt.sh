#!/bin/sh
# The salt command of a master whose minions are simulated: every accepted id answers.
# It notes how many of its kind are running, and takes about as long as Salt to start.
pgrep -cx salt >>/run/salt-processes
sleep 0.5
while [ "$1" != -L ]; do shift; done
echo "jid: $$"
IFS=,
for id in $2; do
	if [ -s "/etc/salt/pki/master/minions/$id" ]; then printf '{"%s": true}\n' "$id"; fi
done
