//go:build long

package systems_test

import "saltstrap/internal/testbed"

var managers = testbed.Managers
