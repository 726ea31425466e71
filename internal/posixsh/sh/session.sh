# shellcheck shell=sh
# leave_session moves the calling shell, and so all that it starts later, into a systemd scope of its own.
# With KillUserProcesses=yes, logind ends every process in a login's scope at logout, whatever setsid did.
# The scope ends with its last process. Without systemd's bus there is no logind, and nothing to leave.
leave_session() {
	# Under any other PID 1, our process ids would mean other processes to systemd.
	read -r session_init </proc/1/comm && [ "$session_init" = systemd ] || return 0
	read -r session_pid _ </proc/self/stat
	read -r session_scope </proc/sys/kernel/random/uuid
	session_scope=saltstrap-$session_scope.scope
	busctl --quiet --timeout=10 --allow-interactive-authorization=no \
		call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager \
		StartTransientUnit 'ssa(sv)a(sa(sv))' "$session_scope" fail 2 Description s saltstrap PIDs au 1 "$session_pid" 0 || return 0
	# systemd answers first, and then moves the process.
	for session_pause in 0.01 0.02 0.05 0.1 0.2 0.5 1 1 1 1; do
		while read -r session_cgroup; do
			case $session_cgroup in */"$session_scope") return 0 ;; esac
		done </proc/self/cgroup
		sleep $session_pause
	done
}

# detach COMMAND... starts a command that outlives the job, the root shell and the login, and that no
# time-out of a job reaches. Unlike "&", it leaves no signal ignored: the second setsid has to fork.
detach() (
	exec </dev/null >/dev/null 2>&1
	leave_session
	exec setsid setsid "$@"
)
