# shellcheck shell=sh disable=SC2154
# Applies a batch of changes to minion keys; write.awk decides which. New files are
# staged outside the state directories, so the master never sees half a key.
# Prints a verdict for each change, and then the number of keys that it has searched.
set -e
lock_keys
states='minions_rejected minions minions_pre minions_denied'
close_stage
index_history
# It waits in memory, since a disk may have room for a key but not for the cache too.
renewed_cache=/run/saltstrap-key-cache.$$
trap 'rm -f "$renewed_cache"; close_stage' EXIT
# shellcheck disable=SC2046,SC2086 # The names are fixed words.
mkdir -p $(printf "$stage/%s " $states) $(printf "$stage/removed/%s " $states)

holders=$(list_holders "$renewed_cache") || holders=$(rm -f "$renewed_cache" && list_holders)
remembered=$([ -z "$fingerprints" ] || printf '%s\n' "$fingerprints" | recall count)
verdicts=$({ list_links "$@" && printf '%s\n' "$holders" "$remembered" && cat; } |
	awk -v stage="$stage" -v now="$(now)" "$decide")

# BusyBox's awk does not report a full disk.
for file in "$stage"/minions*/*; do
	[ -s "$file" ] || [ ! -e "$file" ] || { echo "$keys_dir: No space left on device" >&2 && exit 1; }
done
if [ -e "$stage/dates" ]; then
	# A key is worth more than its date.
	(cd "$stage" && while read -r date files; do echo "$files" | TZ=UTC0 xargs touch -c -t "$date"; done <dates) || :
fi
give_to_master "$stage"
if [ -e "$stage/records.new" ]; then
	: >>"$history"
	sync "$stage/records.new" 2>/dev/null || :
	mv "$stage/records.new" "$stage/records"
fi
if [ -e "$stage/revoked" ]; then cat "$stage/revoked" >>.saltstrap-rotation-owed; fi
if [ -e "$stage/links" ]; then xargs rm -f <"$stage/links"; fi
for state in $states; do
	set -- "$stage/$state"/*
	[ -e "$1" ] || continue
	if [ ! -d "$state" ]; then mkdir "$state" && give_to_master "$state"; fi
	# shellcheck disable=SC2016 # The inner shell expands these.
	printf '%s\n' "$@" | xargs sh -c 'sync "$@" 2>/dev/null; mv -f "$@" "$0"' "$state"
done
for state in $states; do
	[ -e "$stage/unlink.$state" ] || continue
	# shellcheck disable=SC2016 # The inner shell expands these. A file may have gone meanwhile.
	xargs sh -c 'mv -f "$@" "$0" || for file; do [ ! -e "$file" ] || exit; done' "$stage/removed/$state" <"$stage/unlink.$state"
done
trap 'rm -f "$renewed_cache"' EXIT
close_stage
# The keys have changed by now, and a lookup also reads the lines that the index lacks.
index_history || :
keep_cache "$renewed_cache"
printf '%s\n' "$verdicts" "${holders##*keys=}"
