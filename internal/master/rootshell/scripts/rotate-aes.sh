# shellcheck shell=sh disable=SC2154
# Asks for the AES rotation that is owed. Salt's own code writes the request, since a
# malformed one would block all later rotations.
set -e
lock_keys
owed=.saltstrap-rotation-owed
[ -e "$owed" ] || exit 0

deleted_ids() {
	while read -r id; do
		[ -e "minions/$id" ] || [ -e "minions_pre/$id" ] || [ -e "minions_rejected/$id" ] || printf '%s\n' "$id"
	done <"$owed"
}

if ! deleted_ids | salt_python >&2 8>&-; then
	# salt-key asks for one whenever it deletes a key, but it reads every key to do so.
	id=saltstrap-rotation-request
	quiet=$(mktemp -d)
	trap 'rm -rf "minions_pre/$id" "$quiet"' EXIT
	# With its sockets elsewhere, no reactor hears of this id.
	chmod 755 "$quiet"
	printf 'include: %s\n' "$includes" >"$quiet/master"
	printf 'sock_dir: %s\n' "$quiet" >"$quiet/no-events"
	cat >"minions_pre/$id"
	give_to_master "minions_pre/$id"
	salt-key -c "$quiet" ${rotation_off:+--rotate-aes-key=True} -y -d "$id" >&2 8>&-
	# salt-key exits 0 even when it did nothing.
	[ ! -e "minions_pre/$id" ]
fi
rm -f "$owed"
echo rotated=yes
