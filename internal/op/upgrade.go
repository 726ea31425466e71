package op

import "saltstrap/internal/model"

// Fetch puts the new and the former packages of a change on the host, and leaves the minion alone.
type Fetch Install

// Revert puts back the packages and the pin that Fetch kept. It does not start the minion.
type Revert struct {
	onHost
	Change model.PackageChange
}

// Discard removes what Fetch left on the host.
type Discard struct{ onHost }

// CheckHealth runs a Salt function on the host, which must neither fail nor return False.
type CheckHealth struct {
	onHost
	Function []string
}
