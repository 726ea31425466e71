//go:build long

package lifecycle_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

func TestEnrolUnderMastersOnTCPAndRename(t *testing.T) {
	s := site.New(t)
	masters, web := s.Bed.Masters([]string{"m1", "m2"}, testbed.MasterConfig("transport: tcp")), s.Host("web", site.WithSalt)
	settings := func(minion string) string {
		return "saltstrap: {cloud_events: one}, minion: {" + site.Masters(masters...) + minion + "}"
	}
	md5 := ", master_finger: '" + pki.Clean(masters[0].Run("cat /etc/salt/pki/master/master.pub")).FingerprintBy("md5") + "'"

	untouched := s.Untouched(web)
	s.Map(settings(""), web)
	s.Run(1, "apply").Has("web", "failed transport-mismatch").Says("set transport: tcp")
	s.Map(settings(", transport: tcp"+md5), web)
	s.Run(1, "apply").Has("web", "failed master-finger").Says("hash_type")
	untouched()

	matching := settings(", transport: tcp, hash_type: md5" + md5)
	s.Map(matching, web)
	s.Run(0, "apply")
	s.MapOf(strings.Replace(site.Entry(web, matching), "web", "shop", 1))
	s.Run(1, "apply").Has("shop", "failed wrong-machine").Says(`"saltstrap rekey --force `)
	s.Run(0, "rekey --force shop").Has("shop", "changed stage-key stop new-key register configure start ping revoke-id")
	for i, m := range masters {
		m.AwaitPing("shop")
		if keys := m.Keys(); !slices.Equal(keys.Accepted, []string{"shop"}) || len(m.EverDenied()) > 0 {
			t.Errorf("%s holds %+v and has denied %v", m.Name, keys, m.EverDenied())
		}
		fired := slices.ContainsFunc(m.Events(), func(event testbed.Event) bool { return strings.HasPrefix(event.Tag, "salt/cloud/web/") })
		if fired != (i == 0) {
			t.Errorf("%s has had cloud events: %v", m.Name, fired)
		}
	}
	s.Run(0, "destroy --id shoop --master "+masters[0].Addr).Has("shoop", "unchanged").Says("did you mean shop?")
}
