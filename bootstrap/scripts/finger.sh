# shellcheck shell=sh disable=SC2154
# Replaces one fingerprint by another in the given files, and changes nothing else about them.
for file; do
	file=$(readlink -f "$file")
	rm -f "$file.saltstrap-new"
	if ! cp -p "$file" "$file.saltstrap-new" || ! sed "s/$from/$to/g" "$file" >"$file.saltstrap-new"; then
		rm -f "$file.saltstrap-new"
		exit 1
	fi
	sync "$file.saltstrap-new" 2>/dev/null || :
	mv -f "$file.saltstrap-new" "$file"
done
