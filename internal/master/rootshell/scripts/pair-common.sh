# shellcheck shell=sh disable=SC2154,SC2034
# Helpers for the scripts that replace the master's own key pair. docs/rotating.md describes the state.
daemon=salt-master
state=$pki_dir/.saltstrap-master-key
# Machines that share pki_dir are restarted one by one.
serves_file=$state/served-on-$(uname -n)

# One of these is there from the start of a restart, and the other once the master has gone back to the former pair.
restarting_file=$state/restarting-on-$(uname -n)
refused_file=$state/refused-on-$(uname -n)
state_dir=/var/lib/saltstrap
task_dir=$state_dir/master-key

serves() { cat "$serves_file" 2>/dev/null || :; }

# holds_key FILE KEY
holds_key() { [ -f "$1" ] && [ "$(tr -d ' \r\n' <"$1")" = "$(printf %s "$2" | tr -d ' \r\n')" ]; }

# is_former_pair PEM_FILE is true for each copy of the pair that is to be replaced. Salt 3008
# names it after the master's id, and leaves symlinks under the names of earlier releases.
is_former_pair() { [ -f "$1" ] && [ ! -L "$1" ] && [ ! -L "${1%.pem}.pub" ] && holds_key "${1%.pem}.pub" "$from"; }

changed() {
	echo changed=yes
	exit
}

in_rotation() { holds_key "$state/former.pub" "$from" && holds_key "$state/new.pub" "$to"; }

expect_rotation() { in_rotation || changed; }

flush() { sync "$@" 2>/dev/null || :; }

# put FILE MODE TEXT replaces a file whole or not at all.
put() {
	(umask 077 && printf %s "$3" >"$1.new") && chmod "$2" "$1.new" && flush "$1.new" && mv -f "$1.new" "$1" || exit
	flush "${1%/*}"
}

end_guard() {
	end_task master-key
	rmdir "$state_dir" 2>/dev/null || :
}
