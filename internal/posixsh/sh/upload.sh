# shellcheck shell=sh disable=SC2154
# The root side of an upload; the arguments name one function below.
# Given: target, part, mode, size, shell (the root shell's process id).
set -e
directory=${target%/*}/

# sweep PREFIX removes PREFIX-PID-* where the shell PID has gone.
sweep() {
	for leftover in "$1"-[0-9]*-*; do
		pid=${leftover#"$1"-}
		[ -d "/proc/${pid%%-*}" ] || rm -rf -- "$leftover"
	done
}

begin() {
	if [ -d "$target" ]; then
		echo "$target is a directory" >&2
		exit 1
	fi
	mkdir -p "$directory"
	sweep "$directory.saltstrap-part"
	umask 077
	set -C
	: >"$part"
	set +C
}

# stage UID PREFIX... prints a new directory that only UID can enter, under the
# first prefix that has room, or nothing.
stage() {
	begin
	uid=$1
	shift
	for prefix; do sweep "$prefix-upload"; done
	[ "$uid" != 0 ] || return 0
	for prefix; do
		free=$(df -Pk "${prefix%/*}/" 2>/dev/null | { read -r _ && read -r _ _ _ free _ && echo "$free"; }) || continue
		[ "$free" -gt $((size / 1024)) ] || continue
		staging=$(mktemp -d "$prefix-upload-$shell-XXXXXX") || continue
		chown "$uid" "$staging"
		echo "$staging"
		break
	done
}

# write_block SIZE INDEX
write_block() {
	dd of="$part" bs="$1" seek="$2" iflag=fullblock conv=notrunc status=none
}

finish() {
	written=$(wc -c <"$part")
	if [ "$written" -ne "$size" ]; then
		echo "only $written of $size bytes arrived" >&2
		exit 1
	fi
	chown 0:0 "$part"
	chmod "$mode" "$part"
	sync "$part" 2>/dev/null || :
	mv -f "$part" "$target"
	if command -v restorecon >/dev/null; then restorecon "$target" || :; fi
}

# finish_from STAGING copies, since a moved file would keep its owner and label.
finish_from() {
	cat "$1/content" >"$part"
	rm -rf -- "$1"
	finish
}

whole() {
	trap 'rm -f -- "$part"' EXIT
	begin
	cat >"$part"
	finish
	trap - EXIT
}

discard() { rm -rf -- "$@"; }

"$@"
