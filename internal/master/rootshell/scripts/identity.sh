# shellcheck shell=sh disable=SC2154
# Prints the given public keys and the master's present state.
dump_files "$@"
if master_running; then echo running=yes; fi
cd "$keys_dir" 2>/dev/null || exit 0
if [ -e .saltstrap-rotation-owed ]; then echo rotation_owed=yes; fi
if [ -d minions ]; then
	read -r boot </proc/sys/kernel/random/boot_id
	printf 'store=%s/%s\n' "$boot" "$(stat -L -c %d:%i minions)"
fi
