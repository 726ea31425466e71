# shellcheck shell=sh disable=SC2154
# Ends the rotation with the pair $role in use, and deletes the other.
if [ -d "$state" ]; then
	expect_rotation
	[ "$(serves)" = "$role" ] || changed
	rm -rf "$state.draft"
	mv "$state" "$state.draft"
fi
rm -rf "$state.draft"
flush "$pki_dir"
