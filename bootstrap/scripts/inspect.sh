# shellcheck shell=sh disable=SC2154,SC2034
# Prints everything that planning needs to know, and changes nothing.
dump_config /etc/salt/minion '/etc/salt/minion.d/*.conf' /etc/salt/grains "$journal_file" "$recovered_file"
# A fall-back must restore our drop-in as it was, comments included.
dump_files "$@"
echo "public_half=$(public_half "$pki_dir/minion.pem")"
if command -v openssl >/dev/null; then echo openssl=yes; fi
if [ -e "$recovery_dir/run" ]; then
	if [ -e "/proc/$(cat "$armed_by_file" 2>/dev/null)/cwd" ]; then echo 'armed=by a live run'; else echo 'armed=by a dead run'; fi
fi
if service_enabled; then echo enabled=yes; fi

# The seals of a saved plan need a key that only root here can know. The machine id will not do: it is a grain.
echo "seal_key=$(sha256sum /etc/ssh/ssh_host_*_key /etc/dropbear/*_host_key 2>/dev/null | cut -c1-64 | tr -d '\n')"

echo "state_root=$(state_root)"

# A user may be named by the unit, or by a variable or a flag in the init script's settings.
{
	if [ "$init" = systemd ]; then systemctl show -p User -p ExecStart salt-minion; fi
	cat /etc/default/salt-minion /etc/sysconfig/salt-minion /etc/conf.d/salt-minion
} 2>/dev/null | sed -n -E -e '/^[[:space:]]*#/d' \
	-e "s/^(User=|(export +)?((SALT_)?(MINION_)?USER|command_user)=[\"']?|.*[\"' ](-u *|--user[= ]))([A-Za-z0-9_][A-Za-z0-9_.@-]*).*/service_user=\\7/p"

if read -r fips 2>/dev/null </proc/sys/crypto/fips_enabled && [ "$fips" = 1 ]; then echo fips=yes; fi

pids=$(daemon_pids)
# The oldest process may stay root to watch over the next, which is the minion proper.
# shellcheck disable=SC2046 # A list of numbers.
set -- $(for pid in $pids; do
	read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
	# shellcheck disable=SC2086 # The start time is the 20th word after the name.
	set -- ${stat##*') '}
	echo "${20} $pid"
done | sort -n -k1,1 -k2,2)
if [ $# -gt 0 ]; then
	read -r uptime _ </proc/uptime
	printf 'pid=%s\nstart_ticks=%s\nuptime=%s\n' "$2" "$1" "$uptime"
	date +now=%s.%N
	# shellcheck disable=SC2086 # A list of numbers.
	echo "daemons=$(count_daemons $pids)"
	# Salt's own packages bring their Python, so a new one comes with each install.
	case $(readlink "/proc/$2/exe") in /opt/saltstack/*' (deleted)') echo outdated=yes ;; esac
	TZ=UTC stat -L -c 'config_written=%y %n' /etc/salt/minion /etc/salt/minion.d/*.conf 2>/dev/null |
		awk '!/\/_schedule[.]conf$/ && $0 > last { last = $1 " " $2 } END { print last }'
	uid=$(sed -n 's/^Uid:[[:space:]]*\([1-9][0-9]*\).*/\1/p' "/proc/$2/status" "/proc/${4-$2}/status" 2>/dev/null) || :
	if [ -n "$uid" ]; then awk -F: -v uid="${uid%%[!0-9]*}" '$3 == uid { uid = $1; exit } END { print "process_user=" uid }' /etc/passwd; fi
fi

if has_syndic; then
	daemon=salt-syndic
	if service_enabled; then echo syndic=enabled; fi
	if [ -n "$(daemon_pids)" ]; then echo syndic=running; fi
fi
if [ -d "$pki_dir" ] && [ ! -w "$pki_dir" ]; then echo pki_read_only=yes; fi
if [ -e "$trust_dir/run" ]; then echo "trust_age=$(($(date +%s) - $(stat -c %Y "$trust_dir/run")))"; fi
if [ -L "$pki_dir/minion.pem" ]; then echo linked_key=yes; fi
if cd "$pki_dir" 2>/dev/null; then TZ=UTC stat -L -c %n=%y minion.pem minion_master.pub 2>/dev/null || :; fi
