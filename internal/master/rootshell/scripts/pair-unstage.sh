# shellcheck shell=sh disable=SC2154
# Ends the rotation with the pair $role in use, and deletes the other.
if [ -d "$state" ]; then
	expect_rotation
	case $role/$(serves) in
	new/new | former/former) ;;
	former/) [ -e "$refused_file" ] || changed ;;
	*) changed ;;
	esac
	rm -rf "$state.draft"
	mv "$state" "$state.draft"
elif [ "$role" = former ] && holds_key "$pki_dir/master.pub" "$to"; then
	changed
fi
rm -rf "$state.draft"
flush "$pki_dir"
end_guard
