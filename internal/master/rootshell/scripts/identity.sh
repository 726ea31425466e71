# shellcheck shell=sh disable=SC2154
# Prints the master's present state, the given files, and the public half of each pair in pki_dir.
dump_files "$@"
for private in "$pki_dir"/*.pem; do
	[ -L "$private" ] || printf '%s\n' "${private%.pem}.pub"
done | dump_listed
if master_running; then echo running=yes; fi
if [ -d "$pki_dir/.saltstrap-master-key" ]; then echo rotating=yes; fi
if [ -e /var/lib/saltstrap/master-key/run ]; then echo key_changing=yes; fi
if grep -qs 1 /proc/sys/crypto/fips_enabled; then echo fips=yes; fi
cd "$keys_dir" 2>/dev/null || exit 0
if [ -e .saltstrap-rotation-owed ]; then echo rotation_owed=yes; fi
find_unindexed
if [ "$size" != "$indexed" ]; then echo index_stale=yes; fi
[ ! -e "$memory/bans" ] || sed 's/^/ban /' "$memory/bans"
if [ -d minions ]; then
	read -r boot </proc/sys/kernel/random/boot_id
	printf 'store=%s/%s\n' "$boot" "$(stat -L -c %d:%i minions)"
fi
