#!/bin/sh
# Salt's self-contained tarball, for hosts that its packages do not fit.
# shellcheck disable=SC2154 # The variables come from job.vars and common.sh.

onedir=/opt/saltstack/salt
staging=/opt/saltstack/.saltstrap-staging

download_onedir() {
	[ -d "$scratch" ] || must mkdir -m 700 "$scratch"
	rm -f "$1"
	must download "$tarball_url" "$1"
	[ "$(sha256sum <"$1")" = "$sha256  -" ] || die "checksum mismatch for $tarball_url"
}

# The old tree goes only once the new one has shown that it runs here.
install_onedir() {
	trap 'rm -rf "$staging"; finish' EXIT
	# After a cut between the two renames below, the old tree holds the only copy of the extras.
	[ -e "$onedir" ] || [ ! -d "$staging/old" ] || must mv "$staging/old" "$onedir"
	rm -rf "$staging"
	must mkdir -p "$staging"
	case $1 in *.xz) compression=J ;; *.gz) compression=z ;; *) compression='' ;; esac
	must tar "-x$compression" -o -f "$1" -C "$staging"
	must "$staging/salt/salt-minion" --version
	grep -Fq " ${version%-*}" "$log" || die "the tarball of $version holds $(cat "$log")"

	# salt-pip installs the operator's modules into these.
	for modules in "$onedir"/extras-*; do
		[ ! -d "$modules" ] || must cp -a "$modules" "$staging/salt/"
	done
	echo "$version" | put "$staging/salt/.saltstrap" || exit
	sync -f "$staging" 2>/dev/null || sync
	[ ! -e "$onedir" ] || must mv "$onedir" "$staging/old"
	must mv "$staging/salt" "$onedir"
	link_onedir
}

link_onedir() {
	rm -rf "$staging"
	must mkdir -p /etc/salt/minion.d /var/log/salt /var/cache/salt
	for name in salt-minion salt-call salt-pip; do
		[ ! -e "$onedir/$name" ] || must ln -sf "$onedir/$name" "/usr/bin/$name"
	done
	! command -v restorecon >/dev/null || restorecon -R "$onedir"
}

# The marker goes last, so that a removal that was cut off is found again.
remove_onedir() {
	rm -rf "$staging"
	[ -e "$onedir/.saltstrap" ] || return 0
	for name in salt-minion salt-call salt-pip; do
		[ -z "$foreign_tree" ] || [ $name = salt-minion ] || continue
		[ "$(readlink "/usr/bin/$name")" != "$onedir/$name" ] || rm -f "/usr/bin/$name"
	done
	if [ -n "$foreign_tree" ]; then
		rm -f "$onedir/.saltstrap"
		return
	fi
	must rm -rf "${onedir:?}"/*
	must rm -rf "$onedir"
	rmdir "${onedir%/*}" 2>/dev/null || :
}
