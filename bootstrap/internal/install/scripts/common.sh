#!/bin/sh
# The start of every install script. A manager's file follows, then one step.
# shellcheck disable=SC2154,SC2034 # The variables come from job.vars, or go to the files that follow.

export LC_ALL=C
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
exec </dev/null 2>&1
set -u

# While this directory exists, an install counts as unfinished.
state=/var/lib/saltstrap/install
# While this file exists, an rpm transaction of ours has not ended well.
torn=/var/lib/saltstrap/torn
# Small files live in memory, so that a full disk can still be reported.
run=/run/saltstrap-install
log=$run/private/log
signature='Written by saltstrap'

# Lines of this form are for saltstrap. All others are for people.
say() { printf '@%s=%s\n' "$1" "$2"; }
say_each() { sed "s/^/@$1=/"; }

die() {
	echo "$*"
	exit 1
}

# must runs a command, and ends the script with its output if it fails.
must() { patiently "$@" || die "$(tail -n 60 "$log")"; }

# patiently runs a command into the log, again and again while a package lock is held.
patiently() {
	while :; do
		"$@" >"$log" 2>&1 && return 0
		logged "$lock_messages" && [ "$lock_wait" -gt 0 ] || return 1
		lock_wait=$((lock_wait - 1))
		sleep 1
		if [ -n "$interruptible" ] && interrupted; then say interrupted 1 && exit 1; fi
	done
}

logged() { grep -Eiq "$1" "$log"; }

# put writes its input beside a file and renames it into place.
put() {
	mkdir -p "${1%/*}" && cat >"$1.saltstrap-new" && chmod "${2:-644}" "$1.saltstrap-new" && mv -f "$1.saltstrap-new" "$1" && return
	rm -f "$1.saltstrap-new"
	die "cannot write $1"
}

is_ours() { grep -qs "$signature" "$1"; }

# fact prints what facts.sh says of one name now.
fact() { (set +u && facts) | sed -n "s/^$1=//p"; }

# The proxy goes by the environment, since its password must reach no command line.
use_proxy() { [ -z "$proxy" ] || export http_proxy="$proxy" https_proxy="$proxy"; }

online() (use_proxy && "$@")

# download URL FILE uses whatever tool the host has.
download() {
	case $downloader in
	apt) apt_with /usr/lib/apt/apt-helper download-file "$1" "$2" ;;
	curl) online curl -fsSL ${insecure:+-k} --connect-timeout 20 --speed-limit 1 --speed-time 60 -o "$2" "$1" ;;
	wget) online wget ${insecure:+--no-check-certificate} -T 20 -t 2 -O "$2" "$1" ;;
	*) online "$downloader" -c '
import shutil, ssl, sys, urllib.request
context = ssl._create_unverified_context() if sys.argv[3] else None
with urllib.request.urlopen(sys.argv[1], timeout=60, context=context) as body, open(sys.argv[2], "wb") as file:
    shutil.copyfileobj(body, file)' "$1" "$2" "$insecure" ;;
	esac
}

# trust_mirror adds the key that a mirror publishes, if any, to those in $keys.
trust_mirror() {
	[ -n "$key_url" ] || return 0
	if ! download "$key_url" "$run/private/key" >"$log" 2>&1; then
		# Many mirrors have no key. But should a signature fail next, an outage here is why.
		grep -Ew '429|50[0-4]' "$log"
		return 0
	fi
	mirror_key=$(tr -d '\r' <"$run/private/key" | sed -n '/^-----BEGIN PGP PUBLIC KEY BLOCK/,/^-----END PGP PUBLIC KEY BLOCK/p')
	printf '%s\n' "$mirror_key" | say_each key
	keys="$keys$mirror_key
"
}

# begin_change marks the install unfinished until the script ends.
begin_change() {
	(umask 077 && mkdir -p "$state") || die "cannot create $state"
	[ "$(readlink "$state/scratch")" = "$scratch" ] || remove_scratch
	[ "$scratch" = "$state" ] || ln -sfn "$scratch" "$state/scratch"
	changing=1
	former_python=$(cat "$kept/python" 2>/dev/null || salt_python)
	save_owners
}

remove_scratch() {
	elsewhere=$(readlink "$state/scratch") || return 0
	case $elsewhere in /*-saltstrap-*) rm -rf "$elsewhere" ;; esac
	rm -f "$state/scratch"
}

# A manager's file may replace these.
source_file='' address_file='' key_file='' pin_file=''
tidy() { :; }
repair() { :; }
enforce_pin() { :; }
version_sizes() { :; }
keep_former_packages() { :; }
list_package() { :; }
install_former() { install_files "$kept"/former/*.*; }

# save_repository copies Salt's repository, key and pin into a directory, and restore_repository puts them back.
save_repository() {
	for file in $source_file $address_file $key_file $pin_file; do
		[ ! -e "$file" ] || must cp --parents "$file" "$1"
	done
}

restore_repository() {
	[ -e "$1$source_file" ] || (remove_repository)
	for file in $source_file $address_file $key_file $pin_file; do
		if [ -e "$1$file" ]; then put "$file" <"$1$file"; else rm -f "$file"; fi
	done
	enforce_pin
}

# After a failure the pin goes back, or the host's next update would make the same change.
# But packages that have arrived in spite of it keep their repository and pin.
undo_repository() {
	if [ -n "$fetch" ] || [ "$(fact listed)" = "$listed_before" ]; then
		restore_repository "$run/private"
	fi
}

finish() {
	[ -z "$undo" ] || (undo_repository)
	[ -z "$changing$fetch" ] || tidy
	if [ -n "$changing" ]; then
		restore_owners
		remove_scratch
		rm -rf "$state"
	fi
	rm -rf "$run"
}

changing='' undo='' former_python=''
trap finish EXIT
trap 'exit 1' HUP INT TERM
umask 022
rm -rf "$run"
{ mkdir -p "$run" && mkdir -m 700 "$run/private"; } || die "cannot create $run"
cd /
