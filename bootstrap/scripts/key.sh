# shellcheck shell=sh disable=SC2154
# The minion's key pair. A new one is staged beside the pair in use, where no minion reads it.

# make_key sets $private and $public. Neither reaches a command line.
make_key() {
	if command -v openssl >/dev/null; then
		# OpenSSL 3 needs to be asked for the format that Salt writes.
		private=$(openssl genrsa -traditional "$bits" 2>/dev/null) || private=$(openssl genrsa "$bits")
		public=$(printf '%s\n' "$private" | openssl rsa -pubout)
	else
		python=/opt/saltstack/salt/bin/python3
		[ -x $python ] || python=python3
		pair=$($python -I -c "$make_key_py" "$bits")
		private=$(printf '%s\n' "$pair" | sed '/END RSA PRIVATE/q')
		public=$(printf '%s\n' "$pair" | sed -n '/BEGIN PUBLIC/,$p')
	fi
	private=$private$newline public=$public$newline
}

stage_key() {
	mkdir -p "${pki_dir%/*}"
	private_dir "$pki_dir"
	drop_staged_key
	put "$pki_dir/minion.pem.next" 400 "$private" "$pki_dir/minion.pem"
	put "$pki_dir/minion.pub.next" 644 "$public" "$pki_dir/minion.pub"
	let_read "$pki_dir" "$pki_dir/minion.pem.next" "$pki_dir/minion.pub.next"
}

# swap_key makes the staged pair the minion's. It needs no disk space, and finishes a swap that was cut off.
swap_key() {
	cd "$pki_dir" || exit
	if [ "$(cat minion.pub.next 2>/dev/null)" = "${public%?}" ]; then
		[ ! -e minion.pem.next ] || mv -f minion.pem.next minion.pem
		mv -f minion.pub.next minion.pub
		sync . 2>/dev/null || :
	elif [ "$(cat minion.pub)" != "${public%?}" ]; then
		echo "the staged key is gone from $pki_dir" >&2
		exit 1
	fi
}

newline='
'
