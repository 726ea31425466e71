# shellcheck shell=sh disable=SC2154
# Ends a destroy. With no journal given, nothing of ours stays on the host.
end_task trust
rm -f "$block_file" "$syndic_block_file" "$start_log"
if [ -n "$journal" ]; then write_journal; else rm -rf "$state_dir"; fi
if [ -n "$shutdown" ]; then
	sync
	# The pause lets our answer out before the network goes.
	(
		trap '' HUP
		sleep 1
		shutdown -h now || poweroff
	) </dev/null >/dev/null 2>&1 &
fi
