# shellcheck shell=sh disable=SC2154
# What a host's scripts need beside the functions of initsh.

has_syndic() { command -v salt-syndic >/dev/null; }

# has_subscribed N is true if the processes $pids hold N connections to the ports $publish_ports_hex.
has_subscribed() {
	for pid in $pids; do ls -l "/proc/$pid/fd"; done 2>/dev/null | cat - /proc/net/tcp* |
		awk -v port=":($publish_ports_hex)\$" -v wanted="$1" '
			$NF ~ /^socket:/ { own[$NF] }
			$3 ~ port && $4 == "01" && ("socket:[" $10 "]") in own { found++ }
			END { exit found < wanted }'
}

# without_frames copies a log, less repeated lines and all of a Python traceback but its exception.
without_frames() {
	awk '
		/^(.*: )?Traceback [(]most recent|^  File "/ { frames = 1; next }
		frames && /^ / || /^During handling of the above|^The above exception was/ { next }
		{ frames = 0 }
		!seen[$0]++'
}
