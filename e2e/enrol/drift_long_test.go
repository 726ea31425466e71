//go:build long

package enrol_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAChangedPinKeepsTheKey(t *testing.T) {
	s := site.New(t, testbed.SaltVersion(testbed.Salt3008))
	packages := " --packages " + s.Packages(testbed.Salt3006, testbed.Salt3008)
	masters, web := s.Masters("m1"), s.Host("web", site.WithSalt, testbed.SaltVersion(testbed.Salt3006))
	s.Map(site.On(masters...)+", script_args: stable 3006", web)
	s.Run(0, "apply"+packages)
	key := web.MinionKey()

	for _, version := range []string{testbed.Salt3008, testbed.Salt3006} {
		s.Map(site.On(masters...)+", script_args: stable 3006, saltstrap: {version: '"+version+"'}", web)
		s.Run(0, "apply"+packages).Has("web", "changed fetch install restart ping")
		s.Sees(masters[0], "web", "test.version", `"`+version+`"`)
	}
	s.Map(site.On(masters...), web)
	s.Run(0, "apply"+packages).Has("web", "unchanged")
	s.Serves(masters, web)
	if web.MinionKey() != key {
		t.Error("the key has changed")
	}
}
