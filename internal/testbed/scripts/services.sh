#!/bin/sh
# Starts the enabled services, as a boot does. One that fails does not stop the others.
set +e
if [ -x /sbin/openrc ]; then
	mkdir -p /run/openrc
	echo default >/run/openrc/softlevel
	rc-update --update # makes the state directories that openrc-run needs
	for service in /etc/runlevels/default/*; do
		rc-service --nodeps "${service##*/}" start
	done
else
	for service in /etc/rc2.d/S*; do
		"$service" start
	done
fi
exit 0
