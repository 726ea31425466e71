# shellcheck shell=sh
# Functions that print many text files with one fork. Go reads them back with Parse.

# list_files PATTERN... prints the regular files that match, one a line.
list_files() (
	IFS=
	for pattern; do
		for file in $pattern; do
			case $file in *'
'*) continue ;; esac
			if [ -f "$file" ]; then printf '%s\n' "$file"; fi
		done
	done
)

# dump_listed [skip-comments] prints the files named on stdin. Salt's stock files
# are 50 kB of comments; those are blanked, not dropped, to keep line numbers.
# Lines that we have commented out stay, since a rollback may restore them.
# A private key that has got into a .pub file by mistake stays on its machine.
dump_listed() {
	awk -v skip="${1-}" '{
		file = $0
		public = file ~ /[.]pub$/
		status = (getline line < file)
		if (status >= 0) print "file " file
		for (blank = 0; status > 0; status = (getline line < file)) {
			if (skip && (line == "" || line ~ /^#/ && line !~ /^# taken over by saltstrap: /)) { blank++; continue }
			for (; blank > 0; blank--) print "|"
			print "|" line
			if (public && index(line, "PRIVATE KEY")) break
		}
		close(file)
	}'
}

dump_files() { list_files "$@" | dump_listed; }

dump_config() { list_files "$@" | dump_listed skip-comments; }
