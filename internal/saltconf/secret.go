package saltconf

import (
	"regexp"
	"slices"
)

var (
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|credential|priv_key|(^|[._-])(api|access|private|auth)?_?key$|(^|[._-])pw$`)
	secretText = regexp.MustCompile(`(?i)pass|secret|token|private key|://[^/\s]*@`)
	yamlName   = regexp.MustCompile(`([\w.-]+)["']?:`)
)

// SecretName reports whether a setting's name suggests that its value is a secret.
func SecretName(name string) bool { return secretName.MatchString(name) }

// MentionsSecret reports whether settings, as YAML text, look as if they held a secret.
func MentionsSecret(text string) bool {
	return secretText.MatchString(text) ||
		slices.ContainsFunc(yamlName.FindAllStringSubmatch(text, -1), func(match []string) bool { return SecretName(match[1]) })
}
