# shellcheck shell=sh disable=SC2154,SC2034
# Keeps the minion from starting, however it is started and across reboots: Salt
# exits on a drop-in that it cannot parse, before it reads or makes a key.

for file in "$journal_file" "$block_file" "$pki_dir/minion.pem" "$pki_dir/minion.pub"; do check_writable "$file"; done
if [ -n "$stop" ]; then await_jobs or-give-up; fi

write_journal
mkdir -p "${block_file%/*}"
notice='so that it cannot offer the wrong key to a master.
# saltstrap removes this file when it has finished. If it was cut off, run it again.'
put "$block_file" 644 "# Broken on purpose, to keep the minion from starting, $notice
blocked by saltstrap: [run it again to finish
"
[ -n "$stop" ] || exit 0

# The syndic signs in with the minion's key. It skips a file that does not parse,
# but lets the minion's settings override its own, and exits on this one.
if has_syndic; then
	put "$syndic_block_file" 644 "# Wrong on purpose, to keep salt-syndic from starting, $notice
syndic_master_port: blocked by saltstrap
"
	(daemon=salt-syndic && stop_daemon)
fi
stop_daemon
