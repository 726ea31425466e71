# shellcheck shell=sh disable=SC2154
# Helpers for the scripts that run on a master.

export SALT_CONFIG_DIR="$config_dir"

# The daemon listens on its publish port, given in hex as /proc spells it.
master_running() {
	grep -qs ":$publish_port_hex 0*:0000 0A " /proc/net/tcp /proc/net/tcp6
}

# The lock lies beside the keys, so that cluster peers share it too.
lock_keys() {
	cd "$keys_dir" && exec 8>>.saltstrap-lock && flock 8
}

# A master that runs as an unprivileged user must be able to read what we write.
give_to_master() {
	chown -R "$(stat -L -c %u:%g minions)" "$@"
}

# list_links PATTERN... prints the key files that this master passes over for being symlinks.
list_links() (
	[ -n "$ignores_links" ] || exit 0
	IFS=
	for pattern; do
		for file in $pattern; do
			if [ -L "$file" ]; then printf 'link %s\n' "$file" | head -n 1; fi
		done
	done
)

# list_keys DIR... prints the key files that this master reads. It is quicker than a pattern, since it looks at no file.
list_keys() {
	follow=-L
	[ -z "$ignores_links" ] || follow=-H
	find "$follow" "$@" -maxdepth 1 -type f ! -name '.*' ! -name '*
*' 2>/dev/null
}

# With sudo_acl, publisher_acl limits whoever came through sudo. Pings are exempt; other jobs are not.
act_as_root() {
	[ -z "$sudo_acl" ] || unset SUDO_USER
}

# salt_python runs $program under the Python of the salt command.
salt_python() {
	python=$(sed -n '1s/^#! *\(.*python.*\)/\1/p;q' "$(command -v salt)")
	# Salt's own packages start it from a shell script. A #! line may hold an argument.
	${python:-/opt/saltstack/salt/bin/python3} -c "$program" "$config_dir/master"
}
