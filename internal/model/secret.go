package model

// Secret is text that prints and marshals as a mask. Convert it to string to use it.
type Secret string

// Mask stands in for a secret.
const Mask = "********"

func (Secret) String() string { return Mask }

// GoString masks the %#v verb.
func (Secret) GoString() string { return Mask }

// MarshalText masks JSON and YAML.
func (Secret) MarshalText() ([]byte, error) { return []byte(Mask), nil }
