# shellcheck shell=sh disable=SC2154,SC2034
# Paths and file helpers for the scripts that run on a host.
state_dir=/var/lib/saltstrap
trust_dir=$state_dir/trust
journal_file=$state_dir/journal.json
recovery_dir=$state_dir/recovery
recovered_file=$state_dir/recovered
# In memory, so that a full disk does not keep a minion from starting.
start_log=/run/saltstrap/start.log
# This names a process that ends with the run which left the recovery.
armed_by_file=/run/saltstrap/armed-by
block_file=/etc/salt/minion.d/saltstrap-block.conf
syndic_block_file=/etc/salt/minion.d/saltstrap-block-syndic.conf

# put FILE MODE TEXT [MODEL] replaces a file whole or not at all, and survives a power cut.
# It keeps the owner and mode of MODEL, by default the old file, unless that would
# show everybody a file whose MODE does not.
put() {
	# shellcheck disable=SC2046 # Two words.
	set -- "$1" "$2" "$3" $(stat -L -c '%u:%g %a' "${4-$1}" 2>/dev/null)
	case $2/${5-} in */ | *0/*[1-7]) mode=$2 ;; *) mode=$5 ;; esac
	rm -f "$1.saltstrap-new"
	if ! (set -C && umask 077 && printf '%s' "$3" >"$1.saltstrap-new") || ! chmod "$mode" "$1.saltstrap-new"; then
		rm -f "$1.saltstrap-new"
		if df -Pk "${1%/*}" | awk 'NR == 2 && $4 < 16 { full = 1 } END { exit !full }'; then
			echo "$1: No space left on device" >&2
		fi
		exit 1
	fi
	[ "${4-0:0}" = 0:0 ] || chown -h "$4" "$1.saltstrap-new"
	sync "$1.saltstrap-new" 2>/dev/null || :
	mv -f "$1.saltstrap-new" "$1"
	sync "${1%/*}" 2>/dev/null || :
	if command -v restorecon >/dev/null; then restorecon "$1" || :; fi
}

# check_writable FILE exits unless the file could be replaced.
check_writable() {
	dir=${1%/*}
	while [ ! -d "$dir/" ]; do dir=${dir%/*}; done
	# A shell may call every failed write an I/O error; cat says which.
	why=$({ echo probe | cat >"$dir/.saltstrap-probe.$$"; } 2>&1) || why=${why:-No space left on device}
	rm -f "$dir/.saltstrap-probe.$$"
	if [ -e "$1" ] && [ ! -L "$1" ] && [ ! -w "$1" ]; then why=${why:-it is immutable or mounted read-only}; fi
	[ -n "$why" ] || return 0
	echo "cannot write $1: ${why##*: }" >&2
	exit 1
}

# let_read FILE... gives the minion's user the files and directories that it cannot read.
# That user may not exist before Salt is installed.
let_read() {
	[ -n "$minion_user" ] && uid=$(id -u -- "$minion_user" 2>/dev/null) || return 0
	groups=" $(id -G -- "$minion_user") "
	for file; do
		if [ ! -e "$file" ] || [ -L "$file" ]; then continue; fi
		# shellcheck disable=SC2046 # Three words.
		set -- $(stat -c '%u %g %A' "$file")
		case $groups in *" $2 "*) readable='????r*' ;; *) readable='???????r*' ;; esac
		# shellcheck disable=SC2254 # It is a pattern.
		case $3 in $readable) ;; *) [ "$1" = "$uid" ] || chown -h "$uid" "$file" ;; esac
	done
}

# hand_over makes sure that the minion's user can read whatever we may have written.
hand_over() { let_read "$pki_dir" "$pki_dir/minion.pem" "$pki_dir/minion.pub" "$pki_dir/minion_master.pub" "$sign_key_file" "$drop_in_file"; }

lift_block() {
	hand_over
	rm -f "$block_file" "$syndic_block_file"
}

drop_staged_key() { rm -f "$pki_dir/minion.pub.next" "$pki_dir/minion.pem.next"; }

# private_dir DIR creates a directory that only root may enter.
private_dir() {
	[ -d "$1" ] || { mkdir -p "$1" && chmod 700 "$1"; }
}

write_journal() {
	private_dir "$state_dir"
	put "$journal_file" 600 "$journal"
	rm -f "$recovered_file"
}

# state_root prints the directory below which the installed build of Salt keeps its keys, if it names one.
state_root() {
	for file in /opt/saltstack/salt/lib/python*/site-packages/salt /usr/lib*/python*/*-packages/salt; do
		[ -e "$file/syspaths.py" ] || continue
		[ ! -e "$file/_syspaths.py" ] || sed -n "s|^LIB_STATE_DIR *= *[\"']\(/.*\)[\"']|\1|p" "$file/_syspaths.py"
		return
	done
}
