#!/bin/sh
# The Python of a master whose minions are simulated. It serves the requests of client.py and
# contacts.py, about as quickly as Salt does, and every accepted id answers.
sleep 0.4
case $2 in *salt.cache*)
	# Salt looks at a file or two for each id.
	cd /etc/salt/pki/master/minions || exit
	cut -d ' ' -f 2 | tr , '\n' | xargs stat -c '"%n": 4000000000' | paste -s -d , | sed 's/.*/{&}/'
	exit
	;;
esac
echo ready
while read -r number verb text; do
	if [ "$verb" = fire ]; then
		printf %s "$text" | grep -o '"tag":' | sed "s/.*/$number fired/"
		continue
	fi
	if [ "$text" = saltstrap-probe ]; then
		echo "$number unmatched"
		continue
	fi
	pgrep -cx 'salt|python3' >>/run/salt-processes
	echo "$number published"
	sleep 0.1
	value=
	[ "$verb" != version ] || value=' "3008.6"'
	for id in $(echo "$text" | tr , ' '); do
		if [ -s "/etc/salt/pki/master/minions/$id" ]; then echo "$number answered $id$value"; fi
	done
done
