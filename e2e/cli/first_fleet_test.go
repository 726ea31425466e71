package cli_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestTheFirstFleetAsTheManualHasIt(t *testing.T) {
	s := site.New(t)
	master, web1, web2 := s.Master("m1"), s.Host("web1"), s.Host("web2", site.WithSalt)
	blocks := s.Documented("first-fleet.md")
	s.Shell(blocks[0][0])
	s.Shell("sed -i 's/192.0.2.10/" + master.Addr + "/; s/192.0.2.11/" + web1.Addr + "/; s/192.0.2.12/" + web2.Addr + "/' map.yml")

	wants := []string{"2 hosts", "2 to change", "2 changed", "2 healthy", "0 changed, 2 unchanged"}
	lines := slices.Concat(blocks[1:]...)
	if len(lines) != len(wants) {
		t.Fatalf("the page has the commands %q", lines)
	}
	// No terminal is there to answer on, and Salt's repository is out of reach.
	flags := " --yes --packages " + s.Packages()
	for i, line := range lines {
		if said := s.Shell(line + flags); !strings.Contains(said, wants[i]) {
			t.Errorf("%s does not say %q", line, wants[i])
		}
	}
	s.Serves([]*testbed.Master{master}, web1, web2)
}
