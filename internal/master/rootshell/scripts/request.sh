# shellcheck shell=sh disable=SC2154
# Passes its input on to the client. Salt's client would wait a minute for a stopped master.
if master_running; then
	[ -p "$pipe" ] && cat >"$pipe"
else
	echo stopped=yes
fi
