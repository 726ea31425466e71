# Keeps and reads the index of the history. A line of the history is filed as "FINGERPRINT LINE"
# under each key that it is about, in the file that is named after the fingerprint's first three
# digits. The lines of saltstrap revoke also go into "bans". Go says what the lines mean.
#
#   mode=index   stdin holds lines of the history: files them, and prints the names of the files
#   mode=some    stdin holds fingerprints, ".", and lines that the index lacks: prints their entries
#   mode=all     the same for all fingerprints that begin with the digits on stdin
#   mode=lost    the same as some, but not for keys that were only ever accepted or adopted
#   mode=count   the same as some, but prints "lines FINGERPRINT N"

# JSON escapes the quotes inside a value, so no value can pose as a field.
function field(name,    at, rest) {
	at = index($0, "\"" name "\":\"")
	if (at == 0) return ""
	rest = substr($0, at + length(name) + 4)
	return substr(rest, 1, index(rest, "\"") - 1)
}

function file_of(fingerprint) { return dir "/" substr(fingerprint, 1, 2) substr(fingerprint, 4, 1) }

function found(fingerprint, entry) {
	if (!((mode == "all" ? substr(fingerprint, 1, 1) : fingerprint) in wanted)) return
	if (mode == "count") count[fingerprint]++
	else if (mode != "lost") print entry
	else {
		entries[fingerprint] = entries[fingerprint] entry "\n"
		if (entry !~ /"act":"(accept|adopt)"/ || !index(entry, "\"new\":\"" fingerprint)) lost[fingerprint]
	}
}

function read_file(file,    entry) {
	while ((getline entry < file) > 0) if (entry != "") found(substr(entry, 1, index(entry, " ") - 1), entry)
	close(file)
}

function want(text,    n) {
	wanted[text]
	if (mode != "all") files[file_of(text)]
	else for (n = 0; n < 256; n++) files[sprintf("%s/%s%02x", dir, text, n)]
}

# Each addition starts a new line, in case the last one was cut off.
function flush(    file) {
	for (file in held) {
		printf "\n%s", held[file] >> file
		if (close(file) != 0) exit 1
		grown[file]
	}
	split("", held)
	holding = 0
}

function hold(file, entry) {
	held[file] = held[file] entry "\n"
	if (++holding >= 100000) flush()
}

function file_under(fingerprint) {
	if (fingerprint !~ /^[0-9a-f][0-9a-f]:[0-9a-f][0-9a-f:]*$/) return
	if (mode == "index") hold(file_of(fingerprint), fingerprint " " $0)
	else found(fingerprint, fingerprint " " $0)
}

mode != "index" && !asked {
	if ($0 == ".") {
		asked = 1
		for (name in files) read_file(name)
	} else if ($0 != "") {
		want($0)
	}
	next
}

{
	act = field("act")
	cause = field("cause")
	if (act == "delete" && field("state") != "accepted") next
	# Of what other masters did, only their revocations count here.
	if (act != "revoke" && field("inherited") != "") next
	old = field("old")
	new = field("new")
	file_under(old)
	if (new != old) file_under(new)
	if (mode == "index" && act == "revoke" && cause == "banned") hold(dir "/bans", $0)

	# An earlier release named no cause. Its apply revoked a key only if another key followed.
	if (cause == "" && field("verb") == "apply") {
		change = field("run") " " field("id")
		if (act == "delete") deleted[change] = old
		else if (act == "accept" && (change in deleted) && deleted[change] != new) file_under(deleted[change])
	}
}

END {
	flush()
	for (name in grown) print name
	for (name in lost) printf "%s", entries[name]
	for (name in count) print "lines", name, count[name]
}
