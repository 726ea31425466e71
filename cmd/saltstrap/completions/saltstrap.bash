# bash completion for saltstrap
_saltstrap() {
	local word words=() partial=${COMP_WORDS[COMP_CWORD]}
	# Bash splits --map=FILE at the equals sign.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $partial == = ]] && partial=
	COMPREPLY=()
	while IFS= read -r word; do
		if [[ $word == :files ]]; then
			compopt -o default 2>/dev/null
		else
			COMPREPLY+=("$(printf %q "$word")")
		fi
	done < <("$1" __complete "${words[@]}" "$partial" 2>/dev/null)
}
complete -F _saltstrap saltstrap
