package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltyaml"
)

// seal lets a saved plan notice a change in what a step's line leaves out. A plain hash would let a reader of the
// file guess a password, so this one is keyed with a secret of the host's, which the file does not hold.
func seal(step Step, want model.Host, facts Facts) string {
	values := unshown(step, want)
	if values == nil || facts.Host == nil || facts.Host.SealKey == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(facts.Host.SealKey))
	_, _ = fmt.Fprintf(mac, "saltstrap plan %q %q", want.ID, values) // A hash never fails.
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// unshown returns the values of a step that may be secret, and so are not in its line.
func unshown(step Step, want model.Host) []string {
	switch do := step.Op.(type) {
	case op.RunCommand:
		return []string{string(do.Line)}
	case op.RunSalt:
		return do.Function
	case op.CheckHealth:
		return do.Function
	case op.RunScript:
		values := []string{string(do.Script.Text), do.Script.Args}
		for _, name := range slices.Sorted(maps.Keys(do.Script.Env)) {
			values = append(values, name, string(do.Script.Env[name]))
		}
		return values
	case op.Configure:
		if slices.ContainsFunc(step.Settings, func(c SettingChange) bool { return c.To == model.Mask }) {
			return []string{saltyaml.Inline(want.Minion), saltyaml.Inline(want.Grains)}
		}
	case op.StoreKey:
		if want.PrivateKey != "" {
			return []string{string(want.PrivateKey)}
		}
	}
	return nil
}
