# shellcheck shell=sh disable=SC2154
# The history has an index by fingerprint, so that a lookup reads one small file. It is only ever
# added to, so it outlasts a history that is moved away. memory.awk describes it.
history=.saltstrap-history.jsonl
memory=.saltstrap-memory

now() { date -u +%Y-%m-%dT%H:%M:%SZ; }

# find_unindexed sets $size to the history's bytes, and $indexed to those that the index has taken in.
# The first line tells one history from another.
find_unindexed() {
	size=0 indexed=0 first='' indexed_first=''
	[ -f "$history" ] || return 0
	if [ -e "$memory/indexed" ]; then { read -r indexed && IFS= read -r indexed_first; } <"$memory/indexed" || indexed=0; fi
	IFS= read -r first <"$history" || :
	size=$(stat -L -c %s "$history") || return
	if [ "$first" != "$indexed_first" ] || [ "$size" -lt "$indexed" ]; then indexed=0; fi
}

unindexed_lines() { [ "$size" = "$indexed" ] || tail -c "+$((indexed + 1))" "$history"; }

# index_history takes in the lines that the index lacks, whichever release wrote them. It needs the lock.
index_history() {
	find_unindexed || return
	[ "$size" != "$indexed" ] || return 0
	[ -d "$memory" ] || mkdir "$memory" || return
	grown=$(unindexed_lines | LC_ALL=C awk -v mode=index -v dir="$memory" "$memory_awk") || return
	# shellcheck disable=SC2086 # The names are plain words.
	[ -z "$grown" ] || sync $grown 2>/dev/null || :
	printf '%s\n%s\n' "$size" "$first" >"$memory/indexed.new" && mv "$memory/indexed.new" "$memory/indexed"
}

# recall MODE looks up the fingerprints on stdin. It changes nothing, and needs no lock.
recall() {
	find_unindexed || return
	{ cat && echo . && unindexed_lines; } | LC_ALL=C awk -v mode="$1" -v dir="$memory" "$memory_awk"
}
