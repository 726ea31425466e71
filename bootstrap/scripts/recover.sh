# shellcheck shell=sh disable=SC2154
# Carries out the recovery that a run has left, once that run no longer holds the host's lock.
# With the argument "locked", the caller holds the lock. The file "steps" defines the functions
# forward, back and unswapped, and for each a note and a function that tidies up after it.
export LC_ALL=C HOME=~root PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
umask 022
cd / || exit
run_dir=${lock_file%/*}

if [ "${1-}" != locked ]; then
	(umask 077 && mkdir -p "$run_dir" && : >>"$lock_file") || exit
	exec 9>>"$lock_file"
	flock 9 || exit
	[ -e "$recovery_dir/run" ] || exit 0
	echo "the host's own recovery from a run that was cut off" >"$lock_file"
fi

# step NAME SECONDS SCRIPT runs a script as the run would have. A daemon that it starts must not inherit the lock.
step() {
	last_step=$1
	printf '%s' "$3" >"$run_dir/step"
	echo "== $1" >>"$run_dir/recovery.log"
	timeout "$2" sh "$run_dir/step" 0 $$ </dev/null >>"$run_dir/recovery.log" 2>&1 9>&- && return
	# Nothing starts on a host that is shutting down. The recovery stays as it is, for the next boot.
	[ "$(systemctl is-system-running 2>/dev/null 9>&-)" != stopping ] || exit 0
	return 1
}

# swap_begun is true once the private half of $new_key is the minion's.
swap_begun() {
	[ "$(cat "$pki_dir/minion.pub")" = "$new_key" ] ||
		{ [ "$(cat "$pki_dir/minion.pub.next")" = "$new_key" ] && [ ! -e "$pki_dir/minion.pem.next" ]; }
} 2>/dev/null

# recover sets $note, and $tidy to the function that is to follow, or to "failed".
recover() {
	note='' tidy=failed
	if [ -e "$recovery_dir/forward" ]; then
		if forward; then
			note=$forward_note tidy=after_forward
			return
		fi
		note="it could not $last_step; "
		rm -f "$recovery_dir/forward"
	fi
	path=back path_note=$back_note
	if [ -n "$new_key" ] && ! swap_begun; then path=unswapped path_note=$unswapped_note; fi
	if $path; then note=$note$path_note tidy=after_$path; else note="${note}its recovery failed, as it could not $last_step"; fi
}

if [ -e "$recovery_dir/steps" ]; then
	# shellcheck source=/dev/null
	. "$recovery_dir/steps"
	recover
	# A full disk may cost the report, but must not leave the recovery armed.
	(put "$recovered_file" 600 "$(date +%s) $note
")
	mv "$recovery_dir/steps" "$recovery_dir/$tidy"
	sync "$recovery_dir" 2>/dev/null
fi
# The file now has the name of the function that is left to do, also after a reboot.
for tidy in after_forward after_back after_unswapped; do
	# shellcheck source=/dev/null
	[ ! -e "$recovery_dir/$tidy" ] || { . "$recovery_dir/$tidy" && $tidy; }
done
rm -f "$run_dir/step"
end_task recovery
