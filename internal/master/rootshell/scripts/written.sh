# shellcheck shell=sh disable=SC2154
# Prints TIME/ID for each of the given ids that has an accepted key. $time_format tells stat which time.
cd "$keys_dir/minions" || exit
printf '%s\0' "$@" | TZ=UTC xargs -0 stat -c "$time_format/%n" -- 2>/dev/null
exit 0
