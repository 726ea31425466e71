# shellcheck shell=sh disable=SC2154
# Prints MTIME/CTIME/BIRTH/ID for each of the given ids that has an accepted key. A directory that only a chown changes comes first, with no id.
export TZ=UTC0
stat -L -c %y/%z/%w/ "$queue_dir" 2>/dev/null
cd "$keys_dir/minions" || exit
printf '%s\0' "$@" | xargs -0 stat -c %y/%z/%w/%n -- 2>/dev/null
exit 0
