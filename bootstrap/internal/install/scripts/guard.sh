#!/bin/sh
# Holds the minion's service for the rest of the script.

if command -v dpkg >/dev/null; then
	trap release_service EXIT
	trap 'exit 1' HUP INT TERM
	hold_service || exit
fi
