package hostkey

import (
	"strings"

	"golang.org/x/crypto/ssh"

	"saltstrap/internal/fault"
)

// Describe gives a key as a saved plan holds it: "TYPE SHA256:...". A certificate counts as its key.
func Describe(key ssh.PublicKey) string {
	key = plainKey(key)
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

// Expect makes Verify also refuse any key but the one that Describe gave when a plan was saved.
// It trusts nothing: that key still has to pass the pin or the files. Call it before the first handshake.
func (c *Check) Expect(planned string) {
	keyType, _, _ := strings.Cut(planned, " ")
	c.planned = planned
	c.prefer(keyType)
}

func (c *Check) checkPlanned(key ssh.PublicKey) error {
	if c.planned == "" || Describe(key) == c.planned {
		return nil
	}
	return fault.New(fault.PlanChanged, "its SSH host key is %s, and was %s when the plan was made", Describe(key), c.planned).
		WithHint("find out whether it is the same machine, then make a new plan")
}
