#!/bin/sh
# floor.sh 'MASTER...' ID=ADDRESS...
# The least that enrols hosts: keys made beforehand, one login a machine, no checks.
# Each host runs the command $ALONGSIDE, if there is one, during its install.
# shellcheck disable=SC2029,SC2086 # Words are meant to expand here.
set -eu
masters=$1
shift
ids='' installs='' pings=''

for host; do
	ids="$ids ${host%=*}"
	tar -C "files/${host%=*}" -c . | ssh -F ssh_config "${host#*=}" "set -e
		mkdir -p /etc/salt && tar -C /etc/salt -x
		${ALONGSIDE:-:} >/dev/null &
		DEBIAN_FRONTEND=noninteractive apt-get -qqy --no-install-recommends install salt-minion
		wait \$!
		set -- $(echo $masters | wc -w)
		$(cat rivals/await.sh)" &
	installs="$installs $!"
done

# Each master takes the keys, then waits for the word to ping.
for master in $masters; do
	rm -f "go-$master" && mkfifo "go-$master"
	ssh -F ssh_config "$master" "set -e
		cd /etc/salt/pki/master/minions
		echo '$(tar -C accepted -cz $ids | base64)' | base64 -d | tar -xz
		chown salt: $ids
		read -r go
		sh /root/rivals/ping.sh $ids" <>"go-$master" &
	pings="$pings $!"
done

for pid in $installs; do wait $pid; done
for master in $masters; do echo >"go-$master"; done
for pid in $pings; do wait $pid; done
