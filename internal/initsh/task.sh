# shellcheck shell=sh disable=SC2154,SC2034,SC2030,SC2031
# A task is the script $state_dir/NAME/run. It runs with no login behind it, and again at each boot until it is ended.

# start_task NAME
start_task() (
	daemon=saltstrap-$1 program=$state_dir/$1/run
	if [ "$init" = systemd ]; then
		put "/etc/systemd/system/$daemon.service" 644 "[Unit]
Description=saltstrap: unfinished work
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/bin/sh $program
"
		# systemctl enable would reload every unit, and only the next boot needs this one.
		mkdir -p /etc/systemd/system/multi-user.target.wants
		ln -sf "../$daemon.service" /etc/systemd/system/multi-user.target.wants/
	else
		put "/etc/init.d/$daemon" 755 "$(task_init_script)
"
		service_enable >&2
	fi
	detach sh "$program"
)

task_init_script() {
	launch="setsid setsid sh $program </dev/null >/dev/null 2>&1"
	if [ "$init" = openrc ]; then
		printf '%s\n' '#!/sbin/openrc-run' 'depend() { after net; }' "start() { $launch & }"
		return
	fi
	# shellcheck disable=SC2016 # The init system and the script expand these.
	printf '%s\n' '#!/bin/sh' '# chkconfig: 2345 99 01' '### BEGIN INIT INFO' "# Provides: $daemon" \
		'# Required-Start: $remote_fs $network' '# Required-Stop:' '# Default-Start: 2 3 4 5' '# Default-Stop:' \
		'# Short-Description: unfinished work' '### END INIT INFO' '[ "$1" != start ] ||' "	$launch &"
}

# end_task NAME removes the task. A process of it that still runs must notice that by itself.
end_task() {
	rm -f "/etc/systemd/system/multi-user.target.wants/saltstrap-$1.service" "/etc/systemd/system/saltstrap-$1.service" \
		/etc/rc?.d/[SK]??"saltstrap-$1" /etc/runlevels/*/"saltstrap-$1" "/etc/init.d/saltstrap-$1"
	rm -rf "${state_dir:?}/$1"
}
