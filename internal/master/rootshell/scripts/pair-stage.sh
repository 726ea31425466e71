# shellcheck shell=sh disable=SC2154
# Stores both pairs under the names, owners and modes of the one in use. The state appears whole or not at all.
if [ -d "$state" ]; then
	expect_rotation
	exit
fi
umask 077
draft=$state.draft
trap 'rm -rf "$draft"' EXIT
rm -rf "$draft"
mkdir "$draft" "$draft/former" "$draft/new"
cd "$pki_dir" || exit
for file in ./*.pem; do
	is_former_pair "$file" || continue
	name=${file%.pem}
	cp -p "$name.pem" "$name.pub" "$draft/former/"
	cp -p "$name.pem" "$name.pub" "$draft/new/"
	printf %s "$private" >"$draft/new/$name.pem"
	printf '%s\n' "$to" >"$draft/new/$name.pub"
done
[ -n "${name-}" ] || changed
printf '%s\n' "$from" >"$draft/former.pub"
printf '%s\n' "$to" >"$draft/new.pub"
echo former >"$draft/${serves_file##*/}"
flush "$draft"/*/* "$draft"/* "$draft"
mv "$draft" "$state"
flush "$pki_dir"
