#compdef saltstrap
_saltstrap() {
	local -a found
	found=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
	if [[ $found[1] == :files ]]; then
		_files
	else
		compadd -a found
	fi
}
if [[ $funcstack[1] == _saltstrap ]]; then
	_saltstrap "$@"
else
	compdef _saltstrap saltstrap
fi
