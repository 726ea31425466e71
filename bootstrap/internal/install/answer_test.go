package install

import (
	"strings"
	"testing"
)

func TestAProxysPasswordIsMaskedInErrors(t *testing.T) {
	const proxy = "http://ops:p%40ss@proxy:3128"
	failure := parseAnswer("E: odd proxy "+proxy+" \x1b[2J(p@ss)\n", proxy).failure(1)
	if want := "odd proxy http://ops:********@proxy:3128 [2J(********)"; !strings.HasSuffix(failure.Error(), want) {
		t.Errorf("got %q, want it to end in %q", failure, want)
	}
}
