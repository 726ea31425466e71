#!/bin/sh
# ci/salt.sh VERB [FLAGS] runs saltstrap on map.yml, with the SSH key in $SSH_KEY and the host keys in known_hosts.
# Each program replaces the one before it, so saltstrap gets the job's signals, and the job gets saltstrap's exit code.
set -eu
: "${CI:?is unset; this script replaces ~/.ssh/known_hosts}"
mkdir -p ~/.ssh
cp known_hosts ~/.ssh/known_hosts

# The agent keeps the key off the runner's disk, and ends by itself after saltstrap.
# shellcheck disable=SC2016 # The inner shell expands these.
exec ssh-agent sh -ec '
	printf "%s\n" "$SSH_KEY" | ssh-add -q -
	unset SSH_KEY
	exec saltstrap "$@"
' sh "$@" -m map.yml --host-key-policy strict --tolerate-unreachable 5%
