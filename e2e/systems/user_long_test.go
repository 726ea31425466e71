//go:build long

package systems_test

import (
	"testing"

	"saltstrap/internal/testbed"
)

func TestAMinionThatIsNotRootGoesBackForAModuleThatNoLongerImports(t *testing.T) {
	h := newHost(t, testbed.Apt)
	h.mapWith("user: salt")
	h.site.Run(0, apply3006)
	h.offerWheel("pictures", "any", "imghdr") // Python 3.13 dropped it.
	h.Run(withWheels + "salt-pip install pictures")
	owners := h.owners()

	h.site.Run(1, apply3008).Has(h.Name, "failed modules-lost").Says("pictures cannot be imported by Python 3.14", "imghdr")

	h.runs(testbed.Salt3006)
	h.stillOwnedAs(owners)
	if h.Exists("/opt/saltstack/salt/extras-3.14") {
		t.Error("the copy of the module outlived the rollback")
	}
}
