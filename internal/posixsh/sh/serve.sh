# shellcheck shell=sh disable=SC2154
# The root shell. It reads requests on its input and runs each script as a job.
# Given: mark, patience, and the functions of session.sh.
#
# Requests are a line each; SIZE bytes follow, of which the last is padding.
#   beat
#   data SIZE                       more input for the next job
#   lock SIZE JOB                   a call of take_lock that guards the next job
#   run SIZE JOB SECONDS LIMIT FORMAT   LIMIT bytes of output go line by line between floods; with "bulk", none before its pipe is closed
#   stop PID
#   held 0 JOB                      asks whether the lock is still ours
#   interrupt                       see start_watchdog
# Answers are lines "MARK JOB KIND TEXT" on descriptor 4, each short enough to
# be one atomic write. Descriptor 9 holds the lock.
#
# A daemon can keep a job's pipes open, so a token marks the end of each stream. It is
# random, and leaves this shell's memory only once the script has ended, so that no
# output can hold it. The answer "exit STATUS TOKEN" comes before it.
#
# Descriptors are closed only by exec: any other redirection makes the shell
# keep a hidden copy, which its forks would inherit along with the lock.
unset data payload line piece token block previous
export LC_ALL=C HOME=~root PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH"
umask 022
cd / || exit
exec 4>&1 >/dev/null 2>&1
trap : PIPE
leave_session </dev/null

say() { printf '%s %s %s %s\n' "$mark" "$job" "$1" "$2" >&4; }

# say_encoded KIND TEXT is for text of any length.
say_encoded() {
	line=''
	for piece in $(printf %s "$2" | base64); do
		[ ${#line} -lt 900 ] || { say "$1+" "$line" && line=''; } || return
		line=$line$piece
	done
	say "$1+" "$line"
}

# relay_bulk KIND forwards a stream up to its end. On a terminal, awk would write a longer answer in pieces.
relay_bulk() {
	base64 | awk -v answer="$mark $job $1+" '
		{ text = text $0 }
		NR % 12 == 0 { print answer, text; fflush(); text = "" }
		END { print answer, text }' >&4
}

# relay KIND forwards one output stream of a job, up to its token.
relay() {
	trap '' PIPE
	exec >/dev/null 3>&- 9>&-
	if [ "$limit" = bulk ]; then
		if command -v awk; then relay_bulk "$1"; return; fi
		limit=0
	fi
	relayed=0 block=''
	while :; do
		previous=$block block=''
		# A line costs a system call a byte and a block five processes, so only a flood goes in blocks.
		if [ $relayed -ge "$limit" ]; then
			block=$(dd bs=65536 count=1 status=none; echo .)
			block=${block%.}
			[ ${#block} -gt 950 ] || relayed=0
		fi
		if [ -n "$block" ]; then
			say_encoded "$1" "$block" || break
		else
			IFS= read -r line || break
			block=$line$newline relayed=$((relayed + ${#line} + 1))
			if [ ${#line} -le 950 ]; then say "$1" "$line"; else say_encoded "$1" "$block"; fi || break
		fi
		case $previous$block in *"$token$newline"*) break ;; esac
	done
	# Whoever still holds the pipe would die of writing to a closed one.
	exec 4>&-
	read -r line && exec cat
}

# signal_job SIGNAL PID reaches everything but daemons, which leave the session.
signal_job() {
	signal=$1 leader=$2
	kill "-$signal" "-$leader"
	for stat in /proc/[0-9]*/stat; do
		read -r line <"$stat" || continue
		# shellcheck disable=SC2086
		set -- ${line##*) }
		if [ "$4" = "$leader" ] && [ "$3" != "$leader" ]; then
			stat=${stat%/stat}
			kill "-$signal" "${stat#/proc/}"
		fi
	done
}

stop_job() {
	exec 4>&- 9>&-
	kill -0 "-$1" || kill "$1" # it has no session yet
	signal_job TERM "$1"
	sleep 2
	signal_job KILL "$1"
}

stop_when_late() {
	exec </dev/null >/dev/null 3>&- 5>&-
	inherited=$!
	trap '[ $! = "$inherited" ] || kill -KILL $!; exit' TERM
	sleep "$seconds" 4>&- &
	wait $! || exit
	trap '' TERM PIPE
	say late
	stop_job "$1"
}

# run_script prints the process id of its timer and returns the script's status.
run_script() {
	exec 9>&-
	{
		exec 3>&- 4>&- 5>&-
		printf %s "$payload"
		# shellcheck disable=SC2059
		printf "$format" "$data"
	} | {
		read -r script line </proc/self/stat
		trap '' PIPE
		say pid "$script"
		trap - PIPE
		stop_when_late "$script" &
		echo $!
		exec >&3 2>&5 3>&- 4>&- 5>&-
		# shellcheck disable=SC2016
		exec setsid sh -c 'eval "$(dd bs="$1" count=1 iflag=fullblock status=none)"' saltstrap ${#payload} "$watchdog"
	}
}

# supervise is the only process of a job that keeps the lock.
supervise() {
	exec 5>&1 </dev/null
	timer=$(run_script)
	status=$?
	kill "$timer"
	exec 9>&-
	trap '' PIPE
	say exit "$status $token"
	echo "$token" >&3
	echo "$token"
}

# start_job does without "&", whose commands and their daemons ignore SIGINT and
# SIGQUIT for good. The job kills the two shells that would wait for it instead.
start_job() (
	read -r token </proc/sys/kernel/random/uuid
	token=$mark-$job-$token
	read -r outer line </proc/self/stat
	{
		exec 3>&1
		read -r inner line </proc/self/stat
		supervise | { kill -KILL "$inner" && relay err; }
	} | { kill -KILL "$outer" && relay out; }
)

# take_lock PATH HOLDER
take_lock() {
	[ "$held" != "$1" ] || return 0
	[ -z "$held" ] || { say unlockable 'this shell holds another lock' && return 1; }
	command -v flock || { say unlockable 'flock is not installed' && return 1; }
	if ! line=$(umask 077 && exec 2>&1 && mkdir -p "${1%/*}/" && : >>"$1"); then
		say unlockable "$(printf %.500s "$line" | tr '\n' ' ')"
		return 1
	fi
	command exec 9>>"$1"
	# A run that has just ended may need a moment to let go.
	for pause in 0.1 0.2 0.3 0.4 ''; do
		if flock -n 9; then
			held=$1
			printf '%s\n' "$2" >"$1"
			return 0
		fi
		[ -z "$pause" ] || sleep $pause
	done
	exec 9>&-
	IFS= read -r line <"$1"
	say busy "$(printf %.500s "$line")"
	return 1
}

# receive fails on a request that a lost connection cut short.
receive() {
	payload=$(exec dd bs="$1" count=1 iflag=fullblock status=none 4>&- 9>&-)
	[ ${#payload} = "$1" ]
}

watch_heartbeat() {
	exec 4>&- 9>&-
	trap 'kill -KILL $!; exit' TERM
	trap 'kill -KILL $!' USR1
	until
		sleep "$patience" &
		wait $!
	do :; done
	kill $$
}

# A job's function "interrupted" is true once the watchdog that it started under has gone.
start_watchdog() {
	trap '' USR1
	watch_heartbeat &
	watchdog=$!
	trap - USR1
}

start_watchdog

newline='
'
job=0 data='' held='' refused=''
echo >&4
say ready $$
while read -r verb size job seconds limit format; do
	case $verb in
	beat)
		kill -USR1 $watchdog
		jobs # forgets those that have ended
		;;
	data)
		kill -USR1 $watchdog
		receive "$size" || break
		data=$data${payload%?}
		;;
	lock)
		receive "$size" || break
		eval "$payload" || refused=$job
		;;
	run)
		receive "$size" || break
		[ "$refused" = "$job" ] || start_job
		data=''
		;;
	stop) stop_job "$size" & ;;
	held)
		# This is a heartbeat too. Others can lock a file that has replaced ours.
		# shellcheck disable=SC3013
		if kill -USR1 $watchdog && [ "$held" -ef /proc/$$/fd/9 ]; then say held; else say lost; fi
		;;
	interrupt)
		kill $watchdog
		start_watchdog
		;;
	*) break ;;
	esac
done
kill $watchdog
