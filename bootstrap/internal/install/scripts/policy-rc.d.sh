#!/bin/sh
# Written by saltstrap for the length of one install, to keep it from starting the
# minion. It is safe to delete, or to replace with policy-rc.d.saltstrap-saved.

minion='' stop='' outside_runlevel=''
for word; do
	case $word in
	salt-minion | salt-minion.service) minion=1 ;;
	stop | force-stop) stop=1 ;;
	"("*")") outside_runlevel=1 ;;
	esac
done
[ -n "${SALTSTRAP_INSTALLING:-}" ] && [ -n "$minion" ] && [ -z "$stop" ] && exit 101
[ -x "$0.saltstrap-saved" ] && exec "$0.saltstrap-saved" "$@"
[ -z "$outside_runlevel" ] || exit 101
