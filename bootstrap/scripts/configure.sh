# shellcheck shell=sh disable=SC2154
# Makes our drop-in and the trusted master keys as given. Empty means absent.
place() {
	if [ -z "$3" ]; then
		rm -f "$1"
	elif [ "$(cat "$1" 2>/dev/null)" != "${3%?}" ]; then
		put "$@"
	fi
}

# edit_lines ACTION FILE NUMBERS DIGEST changes lines of a file that is not ours. ACTION is comment, restore, or
# check, which only fails where comment would. A file that is as it should be is not written.
edit_lines() {
	# Whoever has removed the file has removed its lines too.
	file=$(readlink -f "$2") && [ -f "$file" ] || return 0
	edits=
	for number in $3; do
		edits="$edits${number}s/^$comment_mark//;"
		[ "$1" = restore ] || edits="$edits${number}s/^/$comment_mark/;"
	done
	# The dot keeps the final line ends.
	text=$(sed "$edits" "$file" && echo .)
	digest=$(printf %s "${text%.}" | awk '/^[^#]/ { print NR, $0 }' | sha256sum)
	if [ "$1" != restore ] && [ "$digest" != "$4  -" ]; then
		echo "$2 has changed since the plan was made" >&2
		exit 1
	fi
	[ "$text" != "$(cat "$file" && echo .)" ] || return 0
	if [ ! -w "$file" ] || [ ! -w "${file%/*}/" ]; then
		echo "$file cannot be written: it or its directory is read-only or immutable" >&2
		exit 1
	fi
	[ "$1" = check ] || put "$file" 644 "${text%.}"
}

# edit_files ACTION ARGUMENTS... calls edit_lines with each four arguments that start with ACTION.
edit_files() {
	action=$1
	shift
	while [ $# -gt 0 ]; do
		[ "$1" != "$action" ] || edit_lines "$1" "$2" "$3" "$4"
		shift 4
	done
}

# Nothing is written unless every file can be. In this order, a setting that moves from one file to another is never unset.
edit_files check "$@"
edit_files restore "$@"
mkdir -p "${drop_in_file%/*}"
private_dir "$pki_dir"
place "$drop_in_file" "$drop_in_mode" "$drop_in"
place "$pki_dir/minion_master.pub" 644 "$master_key"
place "$sign_key_file" 644 "$sign_key"
edit_files comment "$@"
# With grains_cache, a new minion would take the old grains from here.
rm -f "$cache_dir/grains.cache.p"
hand_over
