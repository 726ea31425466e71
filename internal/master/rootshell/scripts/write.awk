# Compares each change with the files on disk, and stages those that apply.
#   link DIR/ID            a symlink, which this master takes for no key
#   minions/ID             an accepted key, to find one key under two ids
#   lines FINGERPRINT N    the history has N lines about a key that is to be accepted
#   change ID FROM TO      FROM and TO are digests of the four files, joined by commas
#          [FINGERPRINT N] for an accept: the key, and how many of its lines the sender has judged
#   date YYYYMMDDhhmm.ss   the time in UTC that the accepted file is to have
#   put DIR, then |LINE    a file to write for the change above
#   unlink DIR             a file to remove for it
#   record HOW DIR JSON    the history's line for that put or unlink, less its time

# A key's base64 digits are enough to tell it from any other. See digest in write.go.
function digest(file,    line, text, status) {
	if (file in link) return "-"
	while ((status = (getline line < file)) > 0) text = text line
	close(file)
	if (status < 0) return "-"
	gsub("[^A-Za-z0-9+/]", "", text)
	return "k" text
}

function finish_file() {
	if (staged != "" && close(staged) != 0) exit 1
	staged = ""
}

/^\|/ { if (applies) print substr($0, 2) > staged; next }

{ finish_file() }

$1 == "link" { link[$2]; split($2, name, "/"); links[name[2]] = links[name[2]] " " $2 }

/^minions\// { holder[digest($0)] = substr($0, 9) }

$1 == "lines" { lines[$2] = $3 }

$1 == "change" {
	id = $2
	accepted = digest("minions/" id)
	found = accepted "," digest("minions_pre/" id) "," digest("minions_rejected/" id) "," digest("minions_denied/" id)
	split($4, to, ",")
	applies = 0
	if (found != $3) {
		print (found == $4 ? "already" : "changed"), id
	} else if (to[1] != "-" && to[1] != accepted && (to[1] in holder)) {
		print "in-use", id, holder[to[1]]
	} else if (NF > 4 && lines[$5] + 0 != $6 + 0) {
		print "remembered", id
	} else {
		applies = 1
		if (accepted != "-" && accepted != to[1]) print id > (stage "/revoked")
		if (id in links) print links[id] > (stage "/links")
		if ((accepted in holder) && holder[accepted] == id) delete holder[accepted]
		holder[to[1]] = id
		print "done", id
	}
}

$1 == "date" && applies { dated[$2] = dated[$2] " minions/" id }

$1 == "put" && applies { staged = stage "/" $2 "/" id }

$1 == "unlink" && applies { print $2 "/" id > (stage "/unlink." $2) }

$1 == "record" && applies {
	print $2, $3 "/" id, "{\"time\":\"" now "\"," substr($0, index($0, "{") + 1) > (stage "/records.new")
}

END {
	finish_file()
	for (date in dated) print date dated[date] > (stage "/dates")
}
