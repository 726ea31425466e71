# shellcheck shell=sh disable=SC2154
# Leaves a recovery on the host, in place of any earlier one. See recover.sh.
echo "${saltstrap_watchdog-}" >"$armed_by_file"
if [ ! -e "$recovery_dir/steps" ]; then
	private_dir "$state_dir"
	private_dir "$recovery_dir"
	put "$recovery_dir/run" 600 "$program"
	start_task recovery
fi
rm -f "$recovery_dir/forward"
put "$recovery_dir/steps" 600 "$steps"
# Without this file the host only goes back, which is safe too.
if [ -n "$forward" ]; then touch "$recovery_dir/forward" || :; fi
