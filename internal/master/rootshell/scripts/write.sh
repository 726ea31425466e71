# shellcheck shell=sh disable=SC2154
# Applies a batch of changes to minion keys; write.awk decides which. New files are
# staged outside the state directories, so the master never sees half a key.
set -e
lock_keys
stage=.saltstrap-stage
states='minions_rejected minions minions_pre minions_denied'
trap 'rm -rf "$stage"' EXIT
rm -rf "$stage"
# shellcheck disable=SC2046,SC2086 # The names are fixed words.
mkdir -p $(printf "$stage/%s " $states)

verdicts=$({ list_links "$@" && list_holders | sed 's/^/holder /' && cat; } | awk -v stage="$stage" "$decide")

give_to_master "$stage"
if [ -e "$stage/revoked" ]; then cat "$stage/revoked" >>.saltstrap-rotation-owed; fi
if [ -e "$stage/links" ]; then xargs rm -f <"$stage/links"; fi
for state in $states; do
	set -- "$stage/$state"/*
	[ -e "$1" ] || continue
	if [ ! -d "$state" ]; then mkdir "$state" && give_to_master "$state"; fi
	# shellcheck disable=SC2016 # The inner shell expands these.
	printf '%s\n' "$@" | xargs sh -c 'sync "$@" 2>/dev/null; mv -f "$@" "$0"' "$state"
done
if [ -e "$stage/unlink" ]; then xargs rm -f <"$stage/unlink"; fi
printf '%s\n' "$verdicts"
