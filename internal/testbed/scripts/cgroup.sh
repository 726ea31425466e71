#!/bin/sh
# Makes a cgroup below our own and prints its path. When the input ends, removes it with all that is in it.
set -eu
hierarchy=$(findmnt --types cgroup2 --first-only --noheadings --output TARGET) || { echo 'none is mounted' && exit 1; }
own=$(sed -n 's/^0:://p' /proc/self/cgroup)
group=$(mktemp -d "$hierarchy${own%/}/saltstrap-test-XXXXXXXX")
trap '' HUP INT PIPE TERM
echo "$group" || true
exec >/dev/null 2>&1

cat
# The kernel takes a moment to end the hosts of a killed test.
for _ in $(seq 600); do
	if find "$group" -depth -type d -exec rmdir {} +; then break; fi
	sleep 0.1
done
