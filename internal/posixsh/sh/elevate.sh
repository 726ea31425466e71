# shellcheck shell=sh disable=SC2154
# Runs as the login user and starts the root shell on the same input and output.
# Given: nonce, password, may_elevate, terminal, enter.
exec 2>&1
export LC_ALL=C PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}"
uid=$(id -u)
printf '\n%s user %s\n' "$nonce" "$uid"

for tool in setsid base64 sed sleep; do
	command -v $tool >/dev/null || { echo "$nonce missing $tool" && exit 1; }
done
# Jobs find their own process ids there, so it must not be another namespace's.
read -r pid _ </proc/self/stat
[ "$pid" = $$ ] || { echo "$nonce missing /proc" && exit 1; }

# Input up to the nonce is a password that nobody asked for.
# shellcheck disable=SC2016
load='if [ -t 0 ]; then stty raw -echo; fi; echo; echo "$0 root"
while read -r word size && [ "$word" != "$0" ]; do :; done
eval "$(dd bs="$size" count=1 iflag=fullblock status=none)"'

# A container gets the same loader, which holds no single quote, through its prefix.
if [ -n "$enter" ]; then
	load="if [ -t 0 ]; then stty raw -echo; fi; echo; echo $nonce entering
$enter sh -c 'export LC_ALL=C PATH=\$PATH:/usr/sbin:/usr/bin:/sbin:/bin; setsid sh -c \"\$1\" \"\$0\"; exit' $nonce '$load'"
fi

# In a session of its own the shell gets no signal from a terminal or from sudo.
# shellcheck disable=SC2016
set -- sh -c 'PATH=$PATH:/usr/bin:/bin; setsid sh -c "$1" "$2"; exit 0' saltstrap "$load" "$nonce"

# With sudo: false, the login user may still be root in a container.
if [ "$uid" = 0 ] || { [ -n "$enter" ] && [ -z "$may_elevate" ]; }; then
	setsid sh -c "$load" "$nonce"
	exit
fi
[ -n "$may_elevate" ] || { echo "$nonce unprivileged" && exit 1; }

# try_password gives a wrong password exactly one attempt. On the real input, sudo would take
# the lines that follow for more. PAM counts even the end of input as a failed attempt, so
# the input stays open, and a sudo that asks again is killed.
try_password() {
	{
		{
			sleep 60 2>&- 3>&- &
			echo "$nonce input $!" >&3
			printf '%s\n' "$password"
		} | {
			read -r pid _ </proc/self/stat
			echo "$nonce sudo $pid"
			exec sudo -S -p "$nonce asks
" sh -c "echo $nonce accepted" 3>&-
		}
	} 3>&1 2>&1 | {
		asked='' status=1
		while IFS= read -r line || [ -n "$line" ]; do
			case $line in
			"$nonce input "*) input=${line##* } ;;
			"$nonce sudo "*) sudo=${line##* } ;;
			*"$nonce accepted"*) status=0 ;;
			*"$nonce asks"*)
				[ -z "$asked" ] || { kill -KILL "$sudo" "$input"; echo 'Sorry, try again'; }
				asked=yes
				;;
			*) printf '%s\n' "$line" ;;
			esac
		done
		kill "$input" 2>/dev/null
		exit $status
	}
}

if command -v sudo >/dev/null; then
	if [ -z "$password" ]; then
		sudo -n "$@" && exit
	elif try_password; then
		sudo -S -p 'password: ' "$@" && exit
	fi
elif ! command -v doas >/dev/null; then
	echo "$nonce unprivileged"
fi

if command -v doas >/dev/null; then
	if [ -n "$terminal" ] && [ -n "$password" ]; then
		doas "$@"
	else
		doas -n "$@"
	fi
fi
exit
