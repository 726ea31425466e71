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
		# shellcheck disable=SC2012,SC2086 # ls is quicker than find or a pattern. A key may be deleted meanwhile.
		cd minions && QUOTING_STYLE=literal ls -A | tr '\n' '\0' | xargs -0 stat $follow -c '%f %Z %i %s/%n' -- 2>/dev/null
	} | LC_ALL=C awk -v cache="$holders_cache" -v renewed="${1-}" -v now="$(date +%s)" "$holders_awk"
}
