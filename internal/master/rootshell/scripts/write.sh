# shellcheck shell=sh disable=SC2154
# Applies a batch of changes to minion keys; write.awk decides which. New files are
# staged outside the state directories, so the master never sees half a key.
set -e
lock_keys
check_index
states='minions_rejected minions minions_pre minions_denied'
close_stage
index_history
trap close_stage EXIT
# shellcheck disable=SC2046,SC2086 # The names are fixed words.
mkdir -p $(printf "$stage/%s " $states) $(printf "$stage/removed/%s " $states)

holders() { if [ -n "$stamp" ]; then printf '%s\n' "$indexed_holders"; else list_holders; fi; }
remembered=$([ -z "$fingerprints" ] || printf '%s\n' "$fingerprints" | recall count)
verdicts=$({ list_links "$@" && holders | sed -n 's/^./holder &/p' && printf '%s\n' "$remembered" && cat; } |
	awk -v stage="$stage" -v now="$(now)" "$decide")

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
trap - EXIT
close_stage
# The keys have changed by now, and a lookup also reads the lines that the index lacks.
index_history || :
printf '%s\n' "$verdicts"
renew_index
