#!/bin/sh
# Refuses a change of packages that would not fit, before it fills the disk. Sizes are in KB.
# shellcheck disable=SC2154 # The variables belong to job.vars, common.sh and upgrade.sh.

kilobytes() { du -sk "$1" 2>/dev/null | awk '{ size = $1 } END { print size + 0 }'; }

# salt_home prints where Salt's code goes. Only the Salt Project's own builds use /opt.
salt_home() {
	if [ ! -d "$onedir" ] && { [ "$manager" = apk ] || [ -n "$fetch" ]; }; then echo /usr; else echo "$onedir"; fi
}

# claim DIRECTORY SIZE prints the size, and df's line for the file system that would hold the directory.
claim() {
	existing=$1
	while [ ! -d "$existing/" ]; do existing=${existing%/*}; done
	df -Pk "$existing/" | sed -n "2s/^/$2 /p"
}

# need_room DIRECTORY PACKED UNPACKED ends the script unless the packages fit into the directory, and their content beside
# the Salt that is there now. A fetch also needs room to keep the former packages, and to unpack them beside a failed install.
need_room() {
	former=0 copy=0
	[ -z "$fetch" ] || former=$(kilobytes "$onedir")
	if [ "$origin" = onedir ] || [ "$manager" = apt ]; then copy=$former; elif [ -n "$download_former" ]; then copy=$2; fi
	# Python's compiled files add up to a half.
	spare=$(($3 / 2))
	[ "$spare" -ge "$former" ] || spare=$former

	# Mounts of one device, such as btrfs subvolumes, share their room.
	short=$({ claim "$1" "$2" && claim "$kept" "$copy" && claim "$(salt_home)" $(($3 + spare)); } | awk '
		$3 > 0 { disk = $2 " " $3; need[disk] += $1; free[disk] = $5; if ($1 > 0) mount[disk] = $7 }
		END {
			for (disk in need) if (need[disk] > free[disk] && need[disk] > 0)
				printf "%s lacks %d MB: %d MB are free, and %d MB are needed\n", mount[disk],
					(need[disk] - free[disk] + 1023) / 1024, free[disk] / 1024, (need[disk] + 1023) / 1024
		}')
	[ -z "$short" ] || die "$short"
}

# need_room_for_version asks the source how large $version is. A manager that cannot say makes its own check.
need_room_for_version() {
	sizes=$(version_sizes) || die "$sizes"
	[ -n "$fetch" ] && into=$kept || into=/var/cache
	# shellcheck disable=SC2086 # Two numbers.
	[ -z "$sizes" ] || need_room "$into" $sizes
}
