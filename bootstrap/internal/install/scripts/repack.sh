#!/bin/sh
# Makes a deb of an installed package, so that going back depends on no source.
# shellcheck disable=SC2154 # The variables come from common.sh and upgrade.sh.

keep_former_packages() {
	repack salt-common
	repack salt-minion
}

repack() {
	work=$run/private/$1 archive=$kept/former/$1.deb
	must mkdir -p "$work/control"
	dpkg-query -s "$1" | awk '/^[^ ]/ { skip = /^(Status|Conffiles|Config-Version|Triggers-)/ } !skip' >"$work/control/control"
	for name in $(dpkg-query --control-list "$1"); do
		must cp -p "$(dpkg-query --control-path "$1" "$name")" "$work/control/$name"
	done

	# dpkg would take an edited configuration file for the package's own, and a later upgrade would replace it.
	: >"$work/edited"
	dpkg-query -W -f '${Conffiles}\n' "$1" | while read -r file sum obsolete; do
		[ -n "$file" ] || continue
		if [ -z "$obsolete" ] && [ -f "$file" ] && [ "$(md5sum <"$file")" = "$sum  -" ]; then
			echo "$file" >>"$work/control/conffiles"
		else
			echo "$file" >>"$work/edited"
		fi
	done
	dpkg-query -L "$1" | grep -Fxv -e /. -f "$work/edited" | sed -n 's|^/|./|p' >"$work/files"

	echo '!<arch>' >"$archive" || die "cannot write $archive"
	must add_member debian-binary echo 2.0
	must add_member control.tar tar -cf - --format=gnu -C "$work/control" .
	must add_member data.tar tar -cf - --format=gnu -C / --no-recursion --ignore-failed-read --no-unquote ./ -T "$work/files"
}

# add_member NAME COMMAND... does the work of ar, which few hosts have. The output's size
# must be even. It goes straight into the archive, so its header is filled in afterwards.
add_member() {
	member=$1 offset=$(wc -c <"$archive")
	shift
	{ printf '%60s' '' && "$@"; } >>"$archive" || return
	printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n' "$member" 0 0 0 100644 $(($(wc -c <"$archive") - offset - 60)) |
		dd of="$archive" bs=1 seek="$offset" conv=notrunc 2>/dev/null
}

install_former() {
	hold_service || die "cannot write $policy"
	must run_dpkg -i "$kept"/former/*.deb
}
