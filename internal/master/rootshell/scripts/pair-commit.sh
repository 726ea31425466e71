# shellcheck shell=sh disable=SC2154
# The former public key is kept for good, so that a later run knows
# a master_finger that is merely out of date.
expect_rotation
[ "$(serves)" = new ] || changed
[ ! -e "$state/committed" ] || exit 0
printf '%s\n' "$history_line" | append_history >/dev/null
cat "$state/former.pub" >>"$former_keys"
flush "$former_keys" "$pki_dir"
: >"$state/committed"
flush "$state"
