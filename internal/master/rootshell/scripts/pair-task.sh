# shellcheck shell=sh disable=SC2154,SC2034
# Ends the rotation on this master once no run holds the lock. The arguments are as for pair-guard.sh.
# Given: the functions serve, commit and unstage, which are the scripts that a run would send.
#
# The restart of the first master decides: once that serves the new key, hosts trust it and the other masters follow.
export LC_ALL=C HOME=~root PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
umask 022
cd / || exit

# Seconds without a run. The first lets a run that comes right after a kill find the rotation as it was.
linger=60
# By then the first master has lost the run too, and has begun its restart if it ever will.
first_has_decided=120
# Hosts stop waiting for the new key some time after this, so a master must not take it up later.
give_up=900

# A run replaces or removes this file to end the task.
exec 7<"$task_dir/run"
# shellcheck disable=SC3013 # Every shell has -ef.
is_current() { [ "$task_dir/run" -ef /proc/$$/fd/7 ]; }

now() { read -r uptime _ </proc/uptime && echo "${uptime%.*}"; }

has_waited() { [ $(($(now) - lost)) -ge "$1" ]; }

# finish ROLE leaves the rotation open if the other pair cannot be deleted.
finish() {
	role=$1
	unstage
	end_guard
}

take_up_new_pair() {
	serve
	tried=yes lost=$(now)
}

# act does what is due, under the lock. Where it ends the task with end_guard alone, the next run has to finish.
act() {
	if ! in_rotation; then
		if has_waited $linger; then end_guard; fi
	elif [ "$(serves)" = new ]; then
		commit
		if [ ! -e "$state/committed" ]; then end_guard; elif has_waited $linger; then finish new; fi
	elif [ -n "$tried" ] || [ -e "$refused_file" ]; then
		if [ -n "$begun$first" ]; then end_guard; elif has_waited $linger; then finish former; fi
	elif [ -e "$restarting_file" ] || [ -n "$unprompted" ] || [ "$first_serves" = new ]; then
		take_up_new_pair
	elif [ -z "$first" ]; then
		if has_waited $linger; then finish former; fi
	elif [ "$first_serves" = former ]; then
		if has_waited $first_has_decided; then finish former; fi
	elif has_waited $give_up; then
		end_guard
	fi
}

(umask 077 && mkdir -p "${lock_file%/*}" && : >>"$lock_file") || exit
first=${1-} tried='' lost=$(now)
while is_current; do
	first_serves=''
	if [ -n "$first" ] && [ -z "$tried" ] && [ "$(serves)" != new ] && [ ! -e "$restarting_file" ] && flock -n "$lock_file" true; then
		first_serves=$(served_key "$task_dir" new 30 "$@")
	fi
	exec 9>>"$lock_file"
	if ! flock -n 9; then
		lost=$(now)
	elif is_current; then
		echo "the master's own task, which finishes a rotation that was cut off" >"$lock_file"
		# The daemon must not inherit the lock.
		act 7<&- 9>&-
	fi
	exec 9>&-
	sleep 1
done
