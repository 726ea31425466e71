# shellcheck shell=sh disable=SC2154
# Prints the history, with what a write that was killed had yet to add.
set -e
cd "$keys_dir"
if [ -e "$stage" ]; then
	lock_keys
	close_stage
fi
[ ! -e "$history" ] || cat "$history"
