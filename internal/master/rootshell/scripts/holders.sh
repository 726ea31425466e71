# shellcheck shell=sh disable=SC2154
# Finds out under which ids some keys are accepted. holders.awk describes the output and the cache.
holders_cache=.saltstrap-key-cache

# list_holders [FILE] looks for $wanted_keys. It writes nothing but FILE, which can replace the cache.
list_holders() {
	[ -n "$wanted_keys" ] || return 0
	follow=-L
	[ -z "$ignores_links" ] || follow=
	{
		printf '%s\n.\n' "$wanted_keys"
		# shellcheck disable=SC2086 # A key may be deleted meanwhile, so only the last line tells that all went well.
		cd minions && printf '%s\0' * . | xargs -0 stat $follow -c '%f %Z %i %s/%n' -- 2>/dev/null
	} | LC_ALL=C awk -v cache="$holders_cache" -v renewed="${1-}" -v now="$(date +%s)" "$holders_awk"
}

# keep_cache FILE copies what list_holders has written. A disk that has no room for it is left as it was.
keep_cache() {
	[ -e "$1" ] || return 0
	{ cat "$1" >"$holders_cache.new" && mv -f "$holders_cache.new" "$holders_cache"; } 2>/dev/null || rm -f "$holders_cache.new"
}
