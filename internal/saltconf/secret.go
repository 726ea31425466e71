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

// MapScalars returns a copy of a setting with replace applied to each text and number in
// it. Those below a SecretName count as secret, and all do if secret is set.
func MapScalars(value any, secret bool, replace func(scalar any, secret bool) any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		mapped := make(map[string]any, len(value))
		for name, item := range value {
			mapped[name] = MapScalars(item, secret || SecretName(name), replace)
		}
		return mapped
	case []any:
		mapped := make([]any, len(value))
		for i, item := range value {
			mapped[i] = MapScalars(item, secret, replace)
		}
		return mapped
	}
	return replace(value, secret)
}

// MentionsSecret reports whether settings, as YAML text, look as if they held a secret.
func MentionsSecret(text string) bool {
	return secretText.MatchString(text) ||
		slices.ContainsFunc(yamlName.FindAllStringSubmatch(text, -1), func(match []string) bool { return SecretName(match[1]) })
}
