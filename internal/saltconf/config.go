package saltconf

import (
	"fmt"
	"strconv"
)

// Config is a daemon's effective settings, without Salt's defaults.
type Config struct {
	Settings map[string]any
	// Sources lists the files that set each top-level name, in loading order.
	Sources map[string][]string

	patterns []string
}

// String returns a scalar setting as text, or fallback when it is unset.
func (c Config) String(name, fallback string) string {
	if value := c.Settings[name]; value != nil {
		return fmt.Sprint(value)
	}
	return fallback
}

// Int returns a whole-number setting, or fallback when it is anything else.
func (c Config) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(c.String(name, "")); err == nil {
		return n
	}
	return fallback
}

// Bool reports whether a setting is true.
func (c Config) Bool(name string) bool { return c.Settings[name] == true }

// Strings reads a value that Salt takes as one item or a list of them.
func Strings(value any) []string {
	items, isList := value.([]any)
	if !isList && value != nil && value != "" {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts
}
