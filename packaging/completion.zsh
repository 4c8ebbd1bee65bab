#compdef beamsim
# Completion of beamsim for zsh. It asks the completion for bash what may come next.
local offers script='source <("${1/#\~/$HOME}" describe bash) && _beamsim_words "$@"'
local -i before=$compstate[nmatches]
offers=$(bash -c $script bash "${(@Q)words[1,CURRENT]}") && _files
compadd -- ${(f)offers}
((compstate[nmatches] > before))
