# shellcheck shell=sh
# Prints NAME ADDRESS for each address of each given name, as the minion's resolver would find them.
for name; do
	timeout 20 getent ahosts "$name" 2>/dev/null | while read -r address _; do printf '%s %s\n' "$name" "$address"; done &
done
wait
