# shellcheck shell=sh disable=SC2154
# Runs a Salt function, and ends by naming the states that failed.

# Run by root, salt-call gives the key directory to the user in the configuration. So a
# user that is named elsewhere has to run it.
call() {
	set -- --retcode-passthrough --no-color "$@"
	if [ -z "$run_as" ]; then
		salt-call "$@"
	else
		# shellcheck disable=SC2016 # That shell expands them.
		(cd / && su -s /bin/sh -c 'exec "$0" "$@"' -- "$(id -nu -- "$run_as")" "$(command -v salt-call)" "$@")
	fi
}

# Salt refuses a second state run, and startup_states begins one as the minion starts.
busy=75
# salt-call exits 0 when a function such as service.status answers no. A health check must not.
said_no=76
for _ in 1 2 3; do
	case $1 in state.*) while running_jobs | grep -q ' state[.]'; do
		if interrupted; then exit $busy; fi
		sleep 1
	done ;; esac
	status=0
	{
		call "$@"
		printf '\nsaltstrap-status %s\n' $?
	} | awk -v busy=$busy -v said_no=$said_no -v is_check="${is_check-}" '
		$1 == "saltstrap-status" { status = $2; next }
		{ print; fflush() }
		NF { answers_no = last == "local:" && $0 == "    False"; last = $0 }
		/^ *The function "state[.].*" is running as PID/ { refused = 1 }
		/^ +Started: |^ +Changes: / { comment = 0 }
		comment && length(failure[n]) < 400 { sub(/^ +/, ""); failure[n] = failure[n] " " $0 }
		/^ +ID: / { id = substr($0, index($0, ":") + 2); states = 1 }
		/^ +Result: / { failed = $2 == "False" }
		failed && /^ +Comment: / && !/One or more requisite failed/ {
			failure[++n] = "failed state " id ": " substr($0, index($0, ":") + 2)
			comment = 1
		}
		END {
			for (i = 1; i <= n && i <= 5; i++) print failure[i] | "cat >&2"
			if (is_check && answers_no && !status) exit said_no
			exit refused && !states ? busy : status
		}' || status=$?
	[ $status -eq $busy ] || break
done
exit "$status"
