package lifecycle_test

import (
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const reconfigured = "changed configure restart ping"

func TestMoveToAMasterWithAnotherKeyPair(t *testing.T) {
	s := site.New(t)
	from, to, web := s.Masters("from"), []*testbed.Master{s.Master("to", testbed.OwnKeyPair())}, s.Host("web", site.WithSalt)
	s.Enrol(from, web)
	key, dropIn := web.MinionKey(), web.ReadFile(site.DropIn)
	s.Map(site.On(to...), web)
	nameOldMaster := "saltstrap: {masters: {" + from[0].Addr + ": {}}}\n"

	s.Write("cloud", nameOldMaster)
	open := site.BlockPort(web, to[0], 4506)
	s.Run(1, "apply --ping-timeout 2s").Has("web", "failed port-blocked").Says("port 4506", "went back to its previous masters")
	s.Serves(from, web)
	if web.ReadFile(site.DropIn) != dropIn {
		t.Error("the configuration did not go back")
	}
	open()

	s.Write("cloud", "")
	logins := from[0].Logins()
	s.Run(0, "apply").Has("web", reconfigured).Says("the former master " + from[0].Addr + " keeps the key")
	s.Serves(to, web)
	s.Holds(from, web)
	if from[0].Logins() != logins {
		t.Error("a master that no file names was logged in to")
	}

	s.Write("cloud", nameOldMaster)
	pid := web.MinionPIDs()[0]
	s.Run(0, "apply").Has("web", "changed ping leave")
	s.Rotated(1, from...)
	s.Rotated(0, to...)
	s.Holds(from)
	s.Run(0, "apply").Has("web", "unchanged")
	if web.MinionKey() != key || web.MinionPIDs()[0] != pid {
		t.Error("leaving a master changed the key or restarted the minion")
	}

	s.Write("cloud", "saltstrap: {masters: {"+to[0].Addr+": {}}}\n")
	s.Map(site.On(from...), web)
	s.Run(0, "apply").Has("web", "changed register configure restart ping leave")
	s.Serves(from, web)
	s.Holds(to)
}

func TestARenamedMasterKeepsTheKey(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Enrol(masters, web)
	address := masters[0].Addr
	web.Run(`echo "$1 salt.test" >>/etc/hosts`, address)
	s.Write("cloud", "saltstrap: {masters: {"+address+": {}, salt.test: {ssh_host: "+address+"}}}\n")
	s.Map("minion: {master: salt.test}", web)

	s.Run(0, "apply").Has("web", reconfigured)
	s.Run(0, "apply").Has("web", "unchanged")
	s.Serves(masters, web)
	s.Rotated(0, masters...)
	if !strings.Contains(web.ReadFile(site.DropIn), "salt.test") {
		t.Error("the minion does not use the new name")
	}
}

func TestABadChangeFallsBackAndStopsEarly(t *testing.T) {
	s := site.NewStandIn(t)
	masters, a, b, c := s.Masters("m1"), s.Host("a"), s.Host("b"), s.Host("c")
	s.Enrol(masters, a, b, c)
	dropIn := a.ReadFile(site.DropIn)

	s.Map("minion: {publish_port: 4599, "+site.Masters(masters...)+"}", a, b, c)
	untouched := s.Untouched(a, b, c)
	s.Run(64, "apply --max-changes 2").Says("too-many-changes")
	untouched()

	untouched = s.Untouched(b, c)
	s.Run(1, "apply --batch 34% --max-failures 0 --ping-timeout 2s").
		Has("a", "failed port-blocked").Has("b", "skipped").Has("c", "skipped").Says("went back", "--max-failures")
	untouched()
	s.Serves(masters, a, b, c)
	if a.ReadFile(site.DropIn) != dropIn {
		t.Error("the configuration did not go back")
	}

	good := site.On(masters...) + ", grains: {rack: r7}"
	s.MapOf(site.Entry(a, good), site.Entry(b, good), site.Entry(c, good+", saltstrap: {hold: new disks}"))
	untouched, logins := s.Untouched(c), c.Logins()
	report := s.Run(0, "apply --batch 1 --max-changes 2").Has("a", reconfigured).Has("b", reconfigured).Has("c", "skipped").Says("new disks")
	if progress := report.Output; strings.Index(progress, "b: write") < strings.Index(progress, "a: ping from") {
		t.Error("the second batch began before the first had ended")
	}
	s.Run(1, "rekey c").Has("c", "failed on-hold")
	s.Run(1, "destroy c").Has("c", "failed on-hold")
	s.Run(0, "status c").Has("c", "skipped")
	untouched()
	if c.Logins() != logins {
		t.Error("a host on hold was logged in to")
	}
}
