package upstream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
)

// Salt's release workflow signs with the key whose id ends this fingerprint.
func TestTheBuiltInKeyIsSalts(t *testing.T) {
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(Key))
	if err != nil || len(keys) != 1 {
		t.Fatalf("%d keys, %v", len(keys), err)
	}
	if got := fmt.Sprintf("%X", keys[0].PrimaryKey.Fingerprint); got != "10857FFDD3F91EAE577A21D664CBBC8173D76B3F" {
		t.Errorf("the fingerprint is %s", got)
	}
}
