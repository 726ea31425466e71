# shellcheck shell=sh disable=SC2154
# Replaces one fingerprint by another in the given files, and changes nothing else about them.
for file; do
	file=$(readlink -f "$file")
	rm -f "$file.new"
	if ! cp -p "$file" "$file.new" || ! sed "s/$from/$to/g" "$file" >"$file.new"; then
		rm -f "$file.new"
		exit 1
	fi
	sync "$file.new" 2>/dev/null || :
	mv -f "$file.new" "$file"
done
