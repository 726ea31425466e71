# shellcheck shell=sh disable=SC2154,SC2034
# Paths and file helpers for the scripts that run on a host.
state_dir=/var/lib/saltstrap
journal_file=$state_dir/journal.json
# In memory, so that a full disk does not keep a minion from starting.
start_log=/run/saltstrap/start.log
block_file=/etc/salt/minion.d/saltstrap-block.conf

# put FILE MODE TEXT replaces a file whole or not at all, and survives a power cut.
put() {
	if ! (umask 077 && printf '%s' "$3" >"$1.new") || ! chmod "$2" "$1.new"; then
		rm -f "$1.new"
		if df -Pk "${1%/*}" | awk 'NR == 2 && $4 < 16 { full = 1 } END { exit !full }'; then
			echo "$1: No space left on device" >&2
		fi
		exit 1
	fi
	sync "$1.new" 2>/dev/null || :
	mv -f "$1.new" "$1"
	sync "${1%/*}" 2>/dev/null || :
	if command -v restorecon >/dev/null; then restorecon "$1" || :; fi
}

# private_dir DIR creates a directory that only root may enter.
private_dir() {
	[ -d "$1" ] || { mkdir -p "$1" && chmod 700 "$1"; }
}

write_journal() {
	private_dir "$state_dir"
	put "$journal_file" 600 "$journal"
}
