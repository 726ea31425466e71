//go:build long

package ops_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAMasterIsAddedAndAnotherRetired(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1", "m2", "m3")
	retired, fresh, page := masters[0], masters[2], openPage(s, "replacing-masters.md", masters)
	web, gone := s.Host("web", site.WithSalt), s.Host("gone", site.WithSalt)
	// Only the master that is to be retired knows of this host's end.
	s.MapOf(site.Entry(web, site.On(masters[:2]...)), site.Entry(gone, site.On(retired)))
	s.Run(0, "apply")
	gone.StopMinion()
	s.Run(0, "destroy --id gone --master "+retired.Addr)
	s.Map(site.On(masters[:2]...), web)
	retired.PutKey(testbed.Rejected, "unwanted", testbed.NewKeyPair().Public)

	page.follow("Give the new master the keys", 0, "add 1, reject 1", "revocations: 1", "0 disagreements")
	s.Map(site.On(masters...), web)
	page.follow("Tell the minions", 0, "Changed: web")
	page.follow("Pass on what the old master knows", 0, "0 disagreements")
	s.Map(site.On(masters[1:]...), web)
	s.Write("cloud.conf.d/retiring.conf", "saltstrap: {masters: {"+retired.Addr+": {}}}")
	page.follow("Take the minions off it", 0, "remove the key from the former master")
	s.Write("cloud.conf.d/retiring.conf", "")
	retired.Stop()
	page.follow("Rotate the masters' key", 0, "Status: 1 healthy.", "gone      delete", "-         rotate-master", retired.Addr)

	s.Map(site.On(fresh), gone)
	s.Run(1, "apply").Has("gone", "failed revoked")
}
