# shellcheck shell=sh disable=SC2154
# Closes the way back. The former public key is kept for good, so that a later run knows
# a master_finger that is merely out of date.
expect_rotation
[ "$(serves)" = new ] || changed
[ ! -e "$state/committed" ] || exit 0
cat "$state/former.pub" >>"$former_keys"
flush "$former_keys" "$pki_dir"
: >"$state/committed"
flush "$state"
