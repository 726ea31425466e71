#!/bin/sh
# salt-pip installs modules into a directory for one version of Python. These functions carry them over to another.
# shellcheck disable=SC2154 # The variables belong to common.sh, onedir.sh and upgrade.sh.

# The second is for SALT_ONEDIR_HARDEN.
module_homes="$onedir /var/lib/salt/minion"

# python_in reads a list of Salt's files, and prints the version of the Python among them.
python_in() { sed -n 's|.*salt/lib/python\(3\.[0-9]*\)/os\.py$|\1|p' | tail -n 1; }

salt_python() { printf '%s\n' "$onedir"/lib/python3.*/os.py | python_in; }

# has_distribution DIRECTORY NAME-VERSION.dist-info is true if any version of it is there.
has_distribution() {
	set -- "$1/${2%%-*}"-*.dist-info
	[ -e "$1" ]
}

can_import() { "$onedir/bin/python3" -B -c 'import sys; sys.path.insert(0, sys.argv[1]); __import__(sys.argv[2])' "$1" "$2"; }

# check_modules ends a fetch if a module has code that was compiled for the installed Python alone, unless the operator
# has installed it for the new one too. It notes which modules work now, so that carry_modules can prove them.
check_modules() {
	[ -n "$(fact modules)" ] || return 0
	from=$(salt_python)
	to=$(for file in "$kept"/new/*.*; do
		if [ "$origin" = onedir ]; then tar -tf "$file"; else list_package "$file"; fi
	done 2>/dev/null | python_in)
	[ -n "$to" ] && [ "$to" != "$from" ] || return 0

	: >"$kept/modules"
	for home in $module_homes; do
		compiled=''
		for record in "$home/extras-$from"/*.dist-info/RECORD; do
			distribution=${record%/*} && distribution=${distribution##*/}
			if grep -qs '\.cpython-[^/]*\.so,' "$record" && ! has_distribution "$home/extras-$to" "$distribution"; then
				compiled="$compiled ${distribution%%-*}"
			fi
		done
		[ -z "$compiled" ] || die "these were compiled for Python $from, and would be lost:$compiled
to install them for Python $to: $onedir/bin/python3 -m pip install --python-version $to --only-binary :all: \
--target $home/extras-$to$compiled"

		for file in "$home/extras-$from"/*/__init__.py "$home/extras-$from"/*.py; do
			[ -e "$file" ] || continue
			module=${file%/__init__.py} && module=${module##*/} && module=${module%.py}
			! can_import "$home/extras-$from" "$module" >/dev/null 2>&1 || echo "$home $module" >>"$kept/modules"
		done
	done
}

# carry_modules copies what the new Python lacks, and leaves the originals for the way back.
carry_modules() {
	to=$(salt_python)
	[ -n "$former_python" ] && [ -n "$to" ] && [ "$to" != "$former_python" ] || return 0
	for home in $module_homes; do
		old=$home/extras-$former_python new=$home/extras-$to
		for entry in "$old"/*; do
			name=${entry##*/}
			if [ ! -e "$entry" ] || [ -e "$new/$name" ] || [ "$name" = __pycache__ ]; then continue; fi
			case $name in *.dist-info) ! has_distribution "$new" "$name" || continue ;; esac
			[ -d "$new" ] || { must mkdir "$new" && must chown "$(stat -c %u:%g "$old")" "$new"; }
			[ ! -d "$kept" ] || echo "$new/$name" >>"$kept/carried"
			rm -rf "$new/.saltstrap-new"
			must cp -a "$entry" "$new/.saltstrap-new"
			must mv "$new/.saltstrap-new" "$new/$name"
		done
	done

	[ -e "$kept/modules" ] || return 0
	while read -r home module; do
		can_import "$home/extras-$to" "$module" </dev/null >"$log" 2>&1 ||
			die "$module cannot be imported by Python $to: $(tail -n 1 "$log")"
	done <"$kept/modules"
}

# The copies would hide newer versions from the next change.
remove_carried_modules() {
	[ -e "$kept/carried" ] || return 0
	while read -r copy; do
		rm -rf "$copy"
		rmdir "${copy%/*}" 2>/dev/null
	done <"$kept/carried"
	rm -f "$kept/carried"
}
