#!/bin/sh
# Usage: install.sh BINARY DESTDIR PREFIX
# Lays out one installation. BINARY may be for another platform, so the manual
# and the completions come from bin/saltstrap.
set -eu
binary=$1 prefix=$3 root=$2$3
case $prefix in
/*) ;;
*)
	echo "PREFIX must be an absolute path, such as \$HOME/.local, and not $prefix" >&2
	exit 64
	;;
esac
umask 022

# write PATH COMMAND... stores what the command prints.
write() {
	path=$root/$1
	shift
	mkdir -p "$(dirname "$path")"
	"$@" >"$path"
}

mkdir -p "$root/bin"
install -m 755 "$binary" "$root/bin/saltstrap"
write share/man/man1/saltstrap.1 bin/saltstrap man
write share/bash-completion/completions/saltstrap bin/saltstrap completion bash
write share/zsh/site-functions/_saltstrap bin/saltstrap completion zsh
write share/fish/vendor_completions.d/saltstrap.fish bin/saltstrap completion fish
for unit in packaging/*.service; do
	write "lib/systemd/system/${unit##*/}" sed "s|/usr/bin/saltstrap|$prefix/bin/saltstrap|" "$unit"
done
echo "Installed $root/bin/saltstrap"
