#!/bin/sh
# sshd detaches before it listens, and writes its pid file afterwards.
while [ ! -s /run/sshd.pid ] && pgrep -x sshd >/dev/null; do
	sleep 0.02
done
