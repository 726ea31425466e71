# shellcheck shell=sh disable=SC2154
# Has salt-key ask for an AES rotation, which it does whenever it deletes a key.
# Writing Salt's request file by hand could block all later rotations.
set -e
lock_keys
[ -e .saltstrap-rotation-owed ] || exit 0
id=saltstrap-rotation-request
trap 'rm -f "minions_pre/$id"' EXIT
cat >"minions_pre/$id"
give_to_master "minions_pre/$id"
salt-key -y -d "$id" >&2 8>&-
# salt-key exits 0 even when it did nothing.
[ ! -e "minions_pre/$id" ]
rm -f .saltstrap-rotation-owed
echo rotated=yes
