//go:build !long

package systems_test

import "saltstrap/internal/testbed"

// CI has time for one manager of each format.
var managers = []testbed.Manager{testbed.Apt, testbed.DNF5}
