# shellcheck shell=sh disable=SC2154
# Prints each pair's public file and date, and under the private file's name the public key that follows from it.
for private in "$pki_dir"/*.pem "$keys_dir/cluster.pem"; do
	[ -f "$private" ] || continue
	printf '%s\n' "${private%.pem}.pub" | dump_listed
	printf '%s=%s\n' "$private" "$(TZ=UTC stat -L -c %y "$private")"
	# A key that key_pass protects cannot be checked.
	if command -v openssl >/dev/null && ! grep -q ENCRYPTED "$private"; then
		printf 'file %s\n' "$private"
		openssl rsa -pubout -passin pass: -in "$private" 2>/dev/null | sed 's/^/|/'
	fi
done
