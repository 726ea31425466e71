#!/bin/sh
# Waits until the minion has subscribed to $1 masters, so that no ping is lost.
tries=600
until [ "$(grep -c ':1199 01 ' /proc/net/tcp)" -ge "$1" ]; do
	[ $((tries -= 1)) -gt 0 ] || exit 1
	sleep 0.1
done
