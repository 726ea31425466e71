# shellcheck shell=sh disable=SC2154
# Adds the lines on stdin to the history and its index. Those without a time get the present one.
set -e
lock_keys
close_stage
end_last_line
sed "/^{\"time\":/!s/^{/{\"time\":\"$(now)\",/" >>"$history"
sync "$history" 2>/dev/null || :
index_history
