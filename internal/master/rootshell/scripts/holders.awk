# Prints the accepted keys' files that may hold one of the wanted keys, then "keys=" and the number of files.
# stdin holds the wanted keys, one a line, then ".", then "MODE CTIME INODE SIZE/ID" for each file, sorted by id,
# and last for the directory itself.
#
# The cache holds such lines in the same order, each after a sample of that file's key. A file is read
# only if its line is not there. The sample comes first, so that a line which was cut off matches no file.
# With "renewed", the cache as it should be now is written to that file, if it has gained a line.

BEGIN { width = 32 }

# The sample lies in the modulus, and is the same however the key's lines are wrapped.
function sample(text) {
	gsub("[^A-Za-z0-9+/]", "", text)
	return substr(text, 65, width)
}

function id_in(line) { return substr(line, index(line, "/") + 1) }

function read_sample(file,    line, text) {
	while (length(text) < 128 && (getline line < file) > 0) {
		gsub("[^A-Za-z0-9+/]", "", line)
		text = text line
	}
	close(file)
	return sample(text)
}

# is_cached moves on through the cache as far as the present file's id.
function is_cached() {
	while (cached_line != $0 && id_in(cached_line) < id_in($0) && (getline cached < cache) > 0) {
		cached_line = substr(cached, width + 1)
	}
	return cached_line == $0
}

!listing {
	if ($0 == ".") listing = 1
	else wanted[sample($0)]
	next
}

# The mode of a regular file begins with 8.
/^8/ {
	files++
	known = is_cached()
	found = known ? substr(cached, 1, width) : read_sample("minions/" id_in($0))
	if (found in wanted) print "minions/" id_in($0)
	# A new file could change again within the second, and keep its line.
	if (renewed != "" && $2 < now - 1 && length(found) == width) {
		entries[++count] = found $0
		if (!known) grown = 1
	}
	next
}

id_in($0) == "." { whole = 1 }

END {
	if (!whole) {
		print "the accepted keys cannot be listed with xargs and stat" | "cat >&2"
		exit 1
	}
	print "keys=" files + 0
	for (n = 1; grown && n <= count; n++) print entries[n] > renewed
}
