# shellcheck shell=sh disable=SC2154
# Calls the function "switch" once one of the masters proves that it has the new key. The arguments are their HOST PORT pairs.
# There is no switching back: whoever has stolen the former key must not be able to bring that about.
export LC_ALL=C HOME=~root PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
umask 022
cd / || exit
run_dir=${lock_file%/*}

# A run replaces or removes this file to end the task.
exec 7<"$trust_dir/run"
# shellcheck disable=SC3013 # Every shell has -ef.
is_current() { [ "$trust_dir/run" -ef /proc/$$/fd/7 ]; }

now() { read -r uptime _ </proc/uptime && echo "${uptime%.*}"; }

# step NAME SECONDS SCRIPT runs a script as the run would have. A daemon that it starts must not inherit the lock.
step() {
	(umask 077 && printf '%s' "$3" >"$run_dir/trust-step" && echo "== $1" >>"$run_dir/trust.log") &&
		timeout "$2" sh "$run_dir/trust-step" 0 $$ </dev/null >>"$run_dir/trust.log" 2>&1 7<&- 9>&-
}

# is_outdated is true if a later run has made the minion trust yet another key.
is_outdated() {
	trusted=$(tr -d ' \r\n' <"$pki_dir/minion_master.pub")
	for key in '' "$held" "$from" "$to"; do
		[ "$trusted" != "$(printf %s "$key" | tr -d ' \r\n')" ] || return 1
	done
}

is_late() { [ "$(now)" -ge "$deadline" ]; }

# act runs under the lock. A start would lift the block of an operation that was cut off, so that waits.
act() {
	echo "$holder" >"$lock_file"
	if [ "$served" = new ] && ! is_outdated; then
		{ [ ! -e "$block_file" ] && switch; } || is_late || return
	fi
	rm -f "$run_dir/trust-step"
	end_task trust
}

(umask 077 && mkdir -p "$run_dir" && : >>"$lock_file") || exit
deadline=$(($(now) + patience)) late_rounds=0
while is_current; do
	served=$(served_key "$trust_dir" new 300 "$@")
	# While no master answers, the rotation may still come. One that has just booted gets another round to finish it.
	if [ -n "$served" ] && is_late; then late_rounds=$((late_rounds + 1)); else late_rounds=0; fi
	if [ "$served" = new ] || [ $late_rounds -ge 2 ]; then
		exec 9>>"$lock_file"
		flock 9 && is_current && act
		exec 9>&-
	fi
	is_current || break
	if [ "$served" = new ]; then sleep 30; else sleep 1; fi
done
