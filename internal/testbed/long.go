package testbed

// Long is set by the build tag long.
var Long bool

// OnlyLong skips a test for which CI has no time. Call it before New.
func OnlyLong(t T) {
	t.Helper()
	if !Long {
		t.Skipf("CI has no time for this test; run it with -tags=long")
	}
}
