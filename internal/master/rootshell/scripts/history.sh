# shellcheck shell=sh disable=SC2154
# Prints the history, with what a write that was killed had yet to add.
set -e
cd "$keys_dir"
settle_stage
[ ! -e "$history" ] || cat "$history"
