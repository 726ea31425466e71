# shellcheck shell=sh disable=SC2154
# Keeps the minion from starting, however it is started and across reboots: Salt
# exits on a drop-in that it cannot parse, before it reads or makes a key.
write_journal
mkdir -p "${block_file%/*}"
put "$block_file" 644 '# Broken on purpose, so that this minion cannot offer the wrong key to a master.
# saltstrap removes this file when it has finished. If it was cut off, run it again.
blocked by saltstrap: [run it again to finish
'
if [ -n "$stop" ]; then stop_minion; fi
