package model

import (
	"fmt"
	"slices"

	"saltstrap/internal/saltconf"
)

// Secret is text that prints and marshals as a mask. Convert it to string to use it.
type Secret string

// Mask stands in for a secret.
const Mask = "********"

func (Secret) String() string { return Mask }

// GoString masks the %#v verb.
func (Secret) GoString() string { return Mask }

// MarshalText masks JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(Mask), nil }

// Secrets returns what is known to be secret among the values that go to the host, and so
// could come back in its output. Masking a value such as "1" or "yes" would only garble that.
func (h Host) Secrets() []string {
	const shortestSetting, shortestVariable = 4, 6
	var secrets []string
	add := func(value string, shortest int) {
		if len(value) >= shortest {
			secrets = append(secrets, value)
		}
	}
	add(string(h.Install.Proxy), shortestVariable)
	if h.Install.Script != nil {
		for _, value := range h.Install.Script.Env {
			add(string(value), shortestVariable)
		}
	}
	for prefix, settings := range map[string]map[string]any{"": h.Minion, "grains.": h.Grains} {
		for name, value := range settings {
			saltconf.MapScalars(value, saltconf.SecretName(name) || slices.Contains(h.FromSDB, prefix+name), func(scalar any, secret bool) any {
				if secret {
					add(fmt.Sprint(scalar), shortestSetting)
				}
				return nil
			})
		}
	}
	return secrets
}
