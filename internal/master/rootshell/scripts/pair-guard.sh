# shellcheck shell=sh disable=SC2154
# Starts pair-task.sh, which is given as $program. The arguments are the first master's host and port, if it is another.
if [ -d "$state" ] || [ -n "$unprompted" ]; then expect_rotation; fi
(umask 077 && mkdir -p "$task_dir")
rm -f "$task_dir/sees-first"
if [ $# -gt 0 ]; then
	place_probe "$task_dir"
	if [ "$(served_key "$task_dir" any 12 "$@")" = former ]; then touch "$task_dir/sees-first"; fi
fi
# A master that refused the new pair in an earlier run gets another try.
if [ -n "$begun" ]; then rm -f "$refused_file"; fi
put "$task_dir/run" 600 "$program"
start_task master-key
