package saltyaml

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Equal reports whether Salt sees the same value in a and b. 1 equals 1.0, but neither "1" nor true.
func Equal(a, b any) bool {
	a, b = widen(a), widen(b)
	if _, ok := b.(Spelled); ok {
		a, b = b, a
	}
	switch a := a.(type) {
	case Spelled:
		return a == b || string(a) == b || PlainKind(string(a)) == Number && Equal(canonical(string(a)), b)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && strings.TrimSuffix(numberText(a), ".0") == strings.TrimSuffix(numberText(b), ".0")
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && equalMaps(a, b)
	case nil, bool, string:
		return a == b
	default:
		return false
	}
}

func equalMaps(a, b map[string]any) bool {
	for key := range a {
		if _, ok := b[key]; !ok {
			return len(a) == len(b) && maps.EqualFunc(saltKeys(a), saltKeys(b), Equal)
		}
	}
	return maps.EqualFunc(a, b, Equal)
}

// saltKeys respells keys such as on and 010 the way salt-cloud wrote them: true and 10.
func saltKeys(entries map[string]any) map[string]any {
	respelled := make(map[string]any, len(entries))
	for key, value := range entries {
		spelling := fmt.Sprint((&Node{Kind: PlainKind(key), Text: key}).Value())
		_, written := entries[spelling]
		if _, taken := respelled[spelling]; taken || written {
			spelling = key
		}
		respelled[spelling] = value
	}
	return respelled
}
