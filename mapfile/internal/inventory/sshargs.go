package inventory

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
)

// configFileOption stands for -F, for which ssh has no option.
const configFileOption = "configfile"

var optionOfFlag = map[byte]string{
	'o': "", 'F': configFileOption + "=", 'J': "ProxyJump=", 'p': "Port=", 'l': "User=", 'i': "IdentityFile=",
}

// idleFlags are ssh's flags that take no value and do not change where or as whom it logs in.
const idleFlags = "46AaCgKknqTtvXxYy"

// sshOptions splits arguments for ssh, as salt-ssh and Ansible do, into what would follow each -o.
// Its errors follow the name of a setting, and repeat no value.
func sshOptions(arguments string) ([]string, error) {
	words, err := shellquote.Split(arguments)
	if err != nil {
		return nil, errors.New("has a quote or backslash that is not closed")
	}
	var options []string
	for i := 0; i < len(words); i++ {
		flags, ok := strings.CutPrefix(words[i], "-")
		if !ok {
			return nil, errors.New("has a word that belongs to no flag")
		}
		if flags = strings.TrimLeft(flags, idleFlags); flags == "" {
			continue
		}
		key, ok := optionOfFlag[flags[0]]
		value := flags[1:]
		if value == "" && i+1 < len(words) {
			i++
			value = words[i]
		}
		switch {
		case !ok:
			return nil, fmt.Errorf("has the flag -%c, which is not supported", flags[0])
		case value == "":
			return nil, fmt.Errorf("has the flag -%c without a value", flags[0])
		case flags[0] == 'i' && strings.Contains(value, " "):
			value = `"` + value + `"`
		}
		options = append(options, key+value)
	}
	return options, nil
}

// splitOption gives the key of Key=Value or Key Value in lower case, and the value without quotes.
func splitOption(option string) (key, value string) {
	option = strings.TrimSpace(option)
	end := strings.IndexAny(option+"=", "= \t")
	return strings.ToLower(option[:end]), strings.Trim(strings.TrimLeft(option[end:], "= \t"), `"`)
}
