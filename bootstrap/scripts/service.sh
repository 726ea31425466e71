# shellcheck shell=sh
# What a host's scripts need beside the functions of initsh.

has_syndic() { command -v salt-syndic >/dev/null; }

# without_frames copies a log, less repeated lines and all of a Python traceback but its exception.
without_frames() {
	awk '
		/^(.*: )?Traceback [(]most recent|^  File "/ { frames = 1; next }
		frames && /^ / || /^During handling of the above|^The above exception was/ { next }
		{ frames = 0 }
		!seen[$0]++'
}
