#!/bin/sh
# Pings the ids from this master until each has answered.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	answers=$(salt --out=json --out-indent=-1 -t 3 -L "$(echo "$*" | tr ' ' ,)" test.ping)
	for id; do
		shift
		case $answers in *"\"$id\": true"* | *"\"$id\":true"*) ;; *) set -- "$@" "$id" ;; esac
	done
	[ $# -gt 0 ] || exit 0
	echo "silent so far: $*"
done
exit 1
