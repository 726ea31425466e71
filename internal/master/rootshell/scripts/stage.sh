# shellcheck shell=sh
# A change of keys is a file that leaves the stage, or one that is moved to its removed/.
# The stage's records were stored before, so after a kill it still shows which came true.
stage=.saltstrap-stage
history=.saltstrap-history.jsonl

# close_stage adds the records of the changes that were made to the history. It needs the lock.
close_stage() {
	if [ -s "$stage/records" ]; then
		# A line that a full disk cut off must not spoil the next.
		if [ -s "$history" ] && [ -n "$(tail -c 1 "$history")" ]; then echo >>"$history" || return; fi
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
