package keys_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
	"saltstrap/provision"
)

func TestAMasterThatWasCutOffCatchesUp(t *testing.T) {
	s := newOperator(t)
	m1, m2, m3 := s.Master("m1"), s.Master("m2"), s.Master("m3")
	gone, reborn, fresh := s.Host("gone"), s.Host("reborn"), s.Host("fresh")
	all := site.On(m1, m2, m3)
	s.Map(all, gone, reborn)
	s.Run(0, "apply")

	m3.Cut()
	s.Run(0, "destroy --all --allow-down-masters").Says(m3.Addr)
	s.Map(all, reborn, fresh)
	s.Run(0, "apply --allow-down-masters").Says(m3.Addr)
	m3.Reconnect()

	s.says(s.keys(2, "list --check -m map.yml"), "3 disagreements", "not in the map")
	s.sync(1, "-m map.yml --from "+m3.Addr+flagsOf(m1), "keep fresh", "refuse gone key-revoked", "refuse reborn key-revoked")
	s.sync(0, "-m map.yml --from "+m1.Addr, "add fresh", "prune gone", "replace reborn")
	s.keys(0, "list --check -m map.yml")
	if m3.Rotations() != 1 {
		t.Errorf("m3 was asked for %d rotations", m3.Rotations())
	}
	s.Run(0, "apply")
	s.Serves([]*testbed.Master{m1, m2, m3}, fresh, reborn)
}

func TestSyncSparesARunningMinion(t *testing.T) {
	s := operate(site.New(t))
	good, damaged := s.Master("good"), s.Master("damaged")
	web, local := s.Minion("web", []*testbed.Master{good, damaged}), s.Minion("local", []*testbed.Master{good})
	good.Run(`touch -d '2020-03-04 05:06 UTC' "$1"/minions/*`, good.KeyDir)
	damaged.PutKey(testbed.Accepted, "web", testbed.NewKeyPair().Public)
	pids := web.MinionPIDs()

	s.sync(1, "--prune --from "+damaged.Addr+flagsOf(good), "refuse local minion-answers", "refuse web minion-answers")
	// A ping from the damaged master would get the minion denied.
	s.sync(1, "--from "+good.Addr+flagsOf(damaged), "add local", "refuse web key-newer")
	s.sync(0, "--force --from "+good.Addr+flagsOf(damaged), "replace web")

	s.Holds([]*testbed.Master{good, damaged}, local, web)
	if got := damaged.Run(`date -u -r "$1/minions/local" +%F`, damaged.KeyDir); got != "2020-03-04" && got != "2020-03-05" {
		t.Errorf("the copy of an old key dates from %s", got)
	}
	if damaged.Run(`find "$1/minions/web" -mtime +0`, damaged.KeyDir) != "" {
		t.Error("a key that has replaced another looks old")
	}
	good.AwaitPing("web")
	if now := web.MinionPIDs(); len(now) == 0 || now[0] != pids[0] {
		t.Errorf("the minion was %v and is %v", pids, now)
	}
}

// fill gives a master the accepted keys web<from> to web<to-1>.
func fill(t *testing.T, m *testbed.Master, from, to int) {
	t.Helper()
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for i := from; i < to; i++ {
		text := registrytest.Key(i).File()
		_ = files.WriteHeader(&tar.Header{Name: fmt.Sprint("web", i), Mode: 0o644, Size: int64(len(text))})
		_, _ = files.Write(text) // Close reports the first error.
	}
	unpack := m.Command("tar", "-xmC", m.KeyDir+"/minions")
	unpack.Stdin = &archive
	if err := files.Close(); err != nil {
		t.Fatal(err)
	}
	if out, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestListAndTheGuardsOfSync(t *testing.T) {
	s := newOperator(t)
	a, b := s.Master("a"), s.Master("b")
	fromA := "--from " + a.Addr + flagsOf(b)
	fill(t, b, 0, 6)
	s.says(s.keys(1, "sync -y --prune --json "+fromA), "empty-source")
	fill(t, a, 0, 1)
	s.sync(1, "--prune "+fromA, "mass-deletion")
	for _, mistake := range []string{"list", "sync -y" + flagsOf(b), "sync " + fromA, "sync -y --from registry" + flagsOf(b),
		"sync --watch " + fromA} {
		s.keys(64, mistake)
	}

	fill(t, a, 1, 5)
	fill(t, a, 6, 8)
	b.PutKey(testbed.Rejected, "web6", string(registrytest.Key(6)))
	a.PutKey(testbed.Accepted, "twin", string(registrytest.Key(0)))
	s.says(s.keys(0, "list"+flagsOf(a, b)), "same key as twin", "rejected "+registrytest.Key(6).Fingerprint()[:17],
		"9 ids on 2 masters, 4 disagreements")
	s.says(s.keys(1, "sync --dry-run --prune "+fromA), "Plan: 2 key changes")
	s.sync(1, fromA, "refuse twin cloned-key", "keep web5", "keep web6", "add web7")
	s.sync(1, "--prune "+fromA, "refuse twin cloned-key", "prune web5", "keep web6")

	var differ []string
	for _, row := range document[provision.KeyTable](s, 2, "list --check"+flagsOf(a, b)).Keys {
		if row.Disagree {
			differ = append(differ, row.ID)
		}
	}
	if !slices.Equal(differ, []string{"twin", "web6"}) || b.Rotations() != 1 {
		t.Errorf("%q differ after %d rotations", differ, b.Rotations())
	}
	b.Service("ssh", "stop")
	s.says(s.keys(1, "list --check"+flagsOf(a, b)), "?", "on 1 master")
}

// Every round trip starts a process on the master, so its count of processes bounds them.
func TestRoundTripsDoNotGrowWithTheKeys(t *testing.T) {
	s := newOperator(t)
	source, targets := s.Master("source"), []*testbed.Master{s.Master("m1"), s.Master("m2"), s.Master("m3")}
	all := append([]*testbed.Master{source}, targets...)
	started := func() (counts []int) {
		for _, m := range all {
			pid, err := strconv.Atoi(m.Run("echo $$"))
			if err != nil {
				t.Fatal(err)
			}
			counts = append(counts, pid)
		}
		return counts
	}
	cost := func(from, to int) []int {
		fill(t, source, from, to)
		before := started()
		s.says(s.keys(0, "sync -y --from "+source.Addr+flagsOf(targets...)), fmt.Sprintf("%d key changes made", 3*(to-from)))
		counts := started()
		for i := range counts {
			counts[i] -= before[i]
		}
		return counts
	}
	for _, m := range all {
		m.StopService()
	}
	few, many := cost(0, 5), cost(5, 5005)
	t.Logf("processes started on each master: %v for 5 keys, %v for 5,000", few, many)
	for i, m := range all {
		// Output is relayed in blocks of about 80 keys, at five processes each.
		if many[i] > few[i]+1000 || m.Logins() != 2 || len(m.Keys().Accepted) != 5005 {
			t.Errorf("%s: %d processes, %d logins in two runs, %d keys", m.Name, many[i], m.Logins(), len(m.Keys().Accepted))
		}
	}
	s.keys(0, "list --check"+flagsOf(all...))
}
