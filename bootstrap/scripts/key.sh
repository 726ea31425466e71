# shellcheck shell=sh disable=SC2154
# Stages a key pair beside the one in use and, if asked, swaps it in. Swapping a
# pair that is already staged needs no disk space.
mkdir -p "${pki_dir%/*}"
private_dir "$pki_dir"
cd "$pki_dir" || exit
if [ "$(cat minion.pub.next 2>/dev/null)" != "${public%?}" ] || [ ! -e minion.pem.next ]; then
	rm -f minion.pub.next
	put "$pki_dir/minion.pem.next" 400 "$private" "$pki_dir/minion.pem"
	put "$pki_dir/minion.pub.next" 644 "$public" "$pki_dir/minion.pub"
fi
let_read "$pki_dir" minion.pem.next minion.pub.next
if [ -n "$swap" ]; then
	mv -f minion.pem.next minion.pem
	mv -f minion.pub.next minion.pub
	sync . 2>/dev/null || :
fi
