# shellcheck shell=sh disable=SC2154
# Makes our drop-in and the trusted master keys as given. Empty means absent.
place() {
	if [ -z "$3" ]; then
		rm -f "$1"
	elif [ "$(cat "$1" 2>/dev/null)" != "${3%?}" ]; then
		put "$@"
	fi
}
mkdir -p "${drop_in_file%/*}"
private_dir "$pki_dir"
place "$drop_in_file" "$drop_in_mode" "$drop_in"
place "$pki_dir/minion_master.pub" 644 "$master_key"
place "$sign_key_file" 644 "$sign_key"
hand_over
