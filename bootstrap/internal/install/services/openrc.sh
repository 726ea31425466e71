#!/sbin/openrc-run
# Written by saltstrap, because Salt came without a service script.
# shellcheck shell=sh disable=SC2034

description='Salt minion'
command=/usr/bin/salt-minion
command_args=--daemon
pidfile=/var/run/salt-minion.pid
retry=TERM/30/KILL/5

depend() {
	use net dns
	after firewall
}
