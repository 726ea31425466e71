#!/bin/sh
# Makes a deb of an installed package, so that going back depends on no source.
# shellcheck disable=SC2154 # The variables come from common.sh and upgrade.sh.

repack() {
	work=$run/private/$1 data=$kept/data.tar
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

	must tar -cf "$work/control.tar" --format=gnu -C "$work/control" .
	must tar -cf "$data" --format=gnu -C / --no-recursion --ignore-failed-read --no-unquote ./ -T "$work/files"
	echo 2.0 >"$work/debian-binary"
	must write_archive "$kept/former/$1.deb" "$work/debian-binary" "$work/control.tar" "$data"
	rm -f "$data"
}

# write_archive does the work of ar, which few hosts have. Each member's size must be even.
write_archive() {
	archive=$1
	shift
	echo '!<arch>' >"$archive" || return
	for member; do
		printf '%-16s%-12s%-6s%-6s%-8s%-10s`\n' "${member##*/}" 0 0 0 100644 "$(wc -c <"$member")" | cat - "$member" >>"$archive" || return
	done
}

install_former() {
	hold_service || die "cannot write $policy"
	must run_dpkg -i "$kept"/former/*.deb
}
