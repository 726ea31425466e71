# fish completion for saltstrap
function __saltstrap_complete
    set -l words (commandline -opc)
    set -l partial (commandline -ct)
    set -l found ($words[1] __complete $words[2..] "$partial" 2>/dev/null)
    if test "$found[1]" = :files
        __fish_complete_path "$partial"
    else
        string join \n -- $found
    end
end
complete -c saltstrap -f -a '(__saltstrap_complete)'
