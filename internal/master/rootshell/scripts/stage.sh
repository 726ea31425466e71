# shellcheck shell=sh disable=SC2154
# A change of keys is a file that leaves the stage, or one that is moved to its removed/.
# The stage's records were stored before, so after a kill it still shows which came true.
stage=.saltstrap-stage

# close_stage adds the records of the changes that were made to the history. It needs the lock.
close_stage() {
	if [ -s "$stage/records" ]; then
		end_last_line || return
		staged=$(cd "$stage" && find . ! -type d) || return
		printf '%s\n' "$staged" | awk '
			NR == FNR { here[$0]; next }
			$1 == "put" ? !(("./" $2) in here) : (("./removed/" $2) in here) { print substr($0, index($0, " {") + 1) }
		' - "$stage/records" >>"$history" || return
		sync "$history" 2>/dev/null || :
		rm "$stage/records" || return
	fi
	rm -rf "$stage"
}

# settle_stage finishes what a write that was killed had yet to add to the history.
settle_stage() {
	[ ! -e "$stage/records" ] || (lock_keys && close_stage)
}

# A line that a full disk cut off must not spoil the next.
end_last_line() {
	if [ -s "$history" ] && [ -n "$(tail -c 1 "$history")" ]; then echo >>"$history"; fi
}
