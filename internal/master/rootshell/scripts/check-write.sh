# shellcheck shell=sh disable=SC2154
# Writes in each place that a change of keys needs, and removes what it wrote. Jobs and
# rotations need the cache. Salt takes no directory for a key.
set -e
lock_keys
[ ! -e "$history" ] || : >>"$history"
# A long history of an earlier release is better indexed now than while a minion is stopped.
index_history
probe=.saltstrap-probe
for dir in . minions minions_pre minions_rejected minions_denied "$cache_dir"; do
	[ -d "$dir" ] || continue
	mkdir -p "$dir/$probe"
	echo probe | cat >"$dir/$probe/file" || failed=yes
	rm -r "${dir:?}/$probe"
	[ -z "${failed-}" ]
done
