# shellcheck shell=sh
# public_half FILE prints the modulus and the exponent of a whole, unencrypted RSA private key, in hex, and
# nothing for any other file. It is awk because a host may have a key, but neither openssl nor Salt.
public_half() {
	awk '
		/^-----BEGIN (RSA )?PRIVATE KEY-----/ { inside = 1; pkcs8 = $0 !~ /RSA/; scale = 1; next }
		inside && /^-----END / { whole = 1; exit }
		inside {
			for (i = 1; i <= length($0); i++) {
				digit = index("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", substr($0, i, 1))
				if (!digit) continue
				value = value * 64 + digit - 1
				if ((scale *= 64) < 256) continue
				scale /= 256
				byte[++bytes] = int(value / scale)
				value %= scale
			}
		}
		# enter moves to the content of a DER element, and sets its size.
		function enter(tag,    digits) {
			if (byte[at++] != tag) exit
			size = byte[at++]
			if (size > 128) {
				digits = size - 128
				for (size = 0; digits--;) size = size * 256 + byte[at++]
			}
			if (at + size - 1 > bytes) exit
		}
		function integer(    hex) {
			enter(2)
			while (size--) hex = hex sprintf("%02x", byte[at++])
			return hex
		}
		END {
			if (!whole) exit
			at = 1
			if (pkcs8) { enter(48); integer(); enter(48); at += size; enter(4) }
			enter(48)
			if (integer() != "00") exit
			modulus = integer()
			exponent = integer()
			if (length(exponent) <= 8) print modulus, exponent
		}' "$1" 2>/dev/null
}
