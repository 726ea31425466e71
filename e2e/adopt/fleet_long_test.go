//go:build long

package adopt_test

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestImportSaysWhatItCouldNotFindOut(t *testing.T) {
	s := site.New(t, testbed.SaltInstalled("salt-minion"))
	masters := s.Masters("m1", "m2")
	m1, m2 := masters[0], masters[1]
	both, disputed := s.Host("both"), s.Host("007")
	handMade(masters, map[*testbed.Host]string{both: ":", disputed: ":"})
	m1.PutKey(testbed.Denied, "007", testbed.NewKeyPair().Public)
	m1.PutKey(testbed.Accepted, "gone", testbed.NewKeyPair().Public)
	m1.PutKey(testbed.Accepted, "left-out", testbed.NewKeyPair().Public)
	m1.PutKey(testbed.Accepted, "{{ odd }}", testbed.NewKeyPair().Public)

	want := fmt.Sprintf(`# Made by saltstrap import.
# the id "\x7b\x7b odd }}" is left out, as it is not safe to use as a file name
saltstrap:
  standalone_groups: [imported]  # no profile, and only logins from the cloud file
imported:
  # its masters are unknown; these are the ones that accept its key
  # its address is from the master's cache, and may be old
  - "007":
      ssh_host: %[3]s
      ssh_username: root
      minion: {master: [%[1]s]}
      saltstrap:
        config: additive
        hold: "the masters show two keys for it, so it was not asked"
  - both:
      ssh_host: %[4]s
      ssh_username: root
      minion: {master: [%[1]s, %[2]s]}
  # its masters are unknown; these are the ones that accept its key
  # its address is unknown; its id stands in for it
  - gone:
      ssh_host: gone
      ssh_username: root
      minion: {master: [%[1]s]}
      saltstrap:
        config: additive
        hold: "it did not answer"
`, m1.Addr, m2.Addr, disputed.Addr, both.Addr)
	got := importMap(s, "--master", m1.Addr, "--exclude", "left*", "--ssh-username", "root")
	if _, rest, _ := strings.Cut(got, "# minions also name the master "+m2.Addr); rest == "" || withoutLine(got, "# minions also") != want {
		t.Errorf("want a note on the other master, and\n%s", want)
	}
	if jobs := strings.Join(m1.Jobs("007"), " "); strings.Contains(jobs, "grains") || strings.Contains(jobs, "cmd") {
		t.Errorf("a minion with a second key was sent %s", jobs)
	}
	s.Run(0, "plan --detailed-exitcode").Has("both", "unchanged").Has("007", "skipped").Has("gone", "skipped")
}
