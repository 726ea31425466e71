package enrol_test

import (
	"slices"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestKeyStatesOnTheMaster(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Enrol(masters, web)
	m, key, untouched := masters[0], web.MinionKey(), s.Untouched(web)
	pid := web.MinionPIDs()[0]

	m.Run(`mv "$1/minions/web" "$1/minions_rejected"`, m.KeyDir)
	s.Run(1, "apply --repair").Has("web", "failed rejected").Says(site.Fingerprint(key), "saltstrap rekey ", " --force web")
	s.Run(1, "rekey web").Has("web", "failed rejected")
	m.Run(`rm "$1/minions_rejected/web"`, m.KeyDir)
	s.Run(1, "apply").Has("web", "failed revoked").Says("--repair")
	untouched()
	s.Holds(masters)
	s.Run(0, "apply --repair").Has("web", "changed register ping")
	s.Serves(masters, web)

	pending, denied := testbed.NewKeyPair().Public, testbed.NewKeyPair().Public
	m.PutKey(testbed.Pending, "web", pending)
	m.PutKey(testbed.Denied, "web", denied)
	s.Run(0, "apply").Has("web", "changed clear ping").Says(site.Fingerprint(pending), site.Fingerprint(denied))
	s.Serves(masters, web)
	s.Rotated(0, m)
	if web.MinionKey() != key || web.MinionPIDs()[0] != pid {
		t.Error("the minion lost its key or was restarted")
	}

	m.Run(`mv "$1/minions/web" "$1/minions_rejected"`, m.KeyDir)
	s.Run(0, "rekey --force web").Has("web", "changed stage-key stop revoke new-key register start ping")
	s.Serves(masters, web)
}

func TestMinionsThatWereThereBefore(t *testing.T) {
	s := site.NewStandIn(t)
	masters, waiting, image := s.Masters("m1"), s.Host("waiting"), s.Host("image", testbed.IdleMinion())
	waiting.InstallMinion(masters...)
	waiting.StartMinion()
	// An image's minion has picked an id and made a key, which all its copies share.
	image.WriteFile("/etc/salt/minion_id", "golden", 0o644)
	image.PutKeyPair(testbed.MinionKeyPath, testbed.NewKeyPair())
	s.Eventually("the minion is pending", func() bool { return masters[0].Key(testbed.Pending, "waiting") != "" })
	pid, ownKey, imageKey := waiting.MinionPIDs()[0], waiting.MinionKey(), image.MinionKey()

	s.Map(site.On(masters...), waiting, image)
	s.Run(0, "apply").Has("waiting", "changed register ping").Has("image", "changed stop new-key register configure start ping")
	s.Serves(masters, waiting, image)
	if waiting.MinionPIDs()[0] != pid || waiting.MinionKey() != ownKey || image.MinionKey() == imageKey {
		t.Error("the pending minion must keep its process and key, and the image's must get a new key")
	}
}

func TestDamagedKeyFilesOnTheHost(t *testing.T) {
	s := site.NewStandIn(t)
	masters := s.Masters("m1")
	missing, wrong, swapped, distrusting := s.Host("missing"), s.Host("wrong"), s.Host("swapped"), s.Host("distrusting")
	hosts := []*testbed.Host{missing, wrong, swapped, distrusting}
	s.Enrol(masters, hosts...)
	m, keys := masters[0], missing.MinionKey()+wrong.MinionKey()

	missing.Run(`rm "$1.pub"`, testbed.MinionKeyPath)
	wrong.WriteFile(testbed.MinionKeyPath+".pub", testbed.NewKeyPair().Public, 0o644)
	// Files and master agree, but the process holds the key before: one ping would be refused.
	swapped.PutKeyPair(testbed.MinionKeyPath, testbed.NewKeyPair())
	m.PutKey(testbed.Accepted, "swapped", swapped.MinionKey())
	distrusting.StopMinion()
	distrusting.WriteFile(testbed.MinionKeyPath+"_master.pub", testbed.NewKeyPair().Public, 0o644)
	distrusting.StartMinion()
	pid, log := swapped.MinionPIDs()[0], swapped.MinionLog()

	s.Run(1, "status swapped").Has("swapped", "failed minion-stale")
	s.Run(0, "plan swapped")
	if swapped.MinionLog() != log || !slices.Contains(swapped.MinionPIDs(), pid) {
		t.Errorf("the minion with the old key was pinged:\n%s", swapped.MinionLog())
	}
	s.Run(0, "apply").Has("missing", "changed mend-public-key ping").Has("wrong", "changed mend-public-key ping").
		Has("swapped", "changed restart ping").Has("distrusting", "changed configure restart ping").Says("minion_master.pub")
	s.Serves(masters, hosts...)
	if missing.MinionKey()+wrong.MinionKey() != keys || slices.Contains(swapped.MinionPIDs(), pid) {
		t.Error("minion.pub was not rebuilt as it was, or the old process lives on")
	}
}
