# shellcheck shell=sh disable=SC2154
# Helpers for the scripts that run on a master.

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
