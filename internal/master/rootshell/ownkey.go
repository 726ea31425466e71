package rootshell

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

// CheckOwnKey looks at the pairs whose public halves minions get: the master's, and the one that signs it.
func (m *machine) CheckOwnKey(ctx context.Context) (own master.OwnKey, err error) {
	output, err := m.check(ctx, m.command("check the master's key pair", script("own-key.sh"), nil))
	dump := filedump.Parse(output)
	for _, public := range slices.Sorted(maps.Keys(dump.Files)) {
		name, isPublic := strings.CutSuffix(public, ".pub")
		key, private := pki.Clean(dump.Files[public]), name+".pem"
		if !isPublic || key == "" || key != m.info.PublicKey && key != m.info.SignKey {
			continue
		}
		if written := filedump.Time(dump.Facts[private]); key == m.info.PublicKey && written.After(own.Written) {
			own.Written = written
		}
		switch text, derived := dump.Files[private]; {
		case !derived:
		case !pki.Clean(text).Valid():
			own.Damage = private + " is not a readable private key"
		case !pki.Clean(text).SameNumber(key):
			own.Damage = fmt.Sprintf("%s is not the private half of %s", private, public)
		}
	}
	return own, err
}
