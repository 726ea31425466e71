#!/bin/sh
# The Python of a master whose minions are simulated. It serves the requests of client.py,
# about as quickly as Salt does, and every accepted id answers.
sleep 0.4
echo ready
while read -r number verb text; do
	if [ "$verb" = fire ]; then
		printf %s "$text" | grep -o '"tag":' | sed "s/.*/$number fired/"
		continue
	fi
	pgrep -cx 'salt|python3' >>/run/salt-processes
	echo "$number published"
	sleep 0.1
	for id in $(echo "$text" | tr , ' '); do
		if [ -s "/etc/salt/pki/master/minions/$id" ]; then echo "$number answered $id"; fi
	done
done
