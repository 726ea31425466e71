package masterkey

import (
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

func TestFor(t *testing.T) {
	rotation := model.Rotation{From: "old", To: "new"}
	in := func(serves model.PairRole, committed bool) func(*Master) {
		return func(m *Master) { m.Pair.Staged, m.Pair.Serves, m.Pair.Committed = rotation, serves, committed }
	}
	stopped := func(first func(*Master)) func(*Master) { return func(m *Master) { first(m); m.Pair.Running = false } }
	plain := func(*Master) {}
	for _, c := range []struct {
		name   string
		m1, m2 func(*Master)
		// want is the steps and whether they can be undone, or the start of the refusal.
		want string
	}{
		{"fresh", plain, plain, "stage-pair[m1 m2] restart-master[m1] restart-master[m2] commit-pair[m1 m2] delete-former-pair[m1 m2] undo"},
		{"one machine twice", plain, func(m *Master) { m.Pair.Machine = "m1" }, "stage-pair[m1] restart-master[m1] commit-pair[m1] delete-former-pair[m1] undo"},
		{"cut in a restart", in(model.NewPair, false), stopped(in("", false)), "restart-master[m2] commit-pair[m1 m2] delete-former-pair[m1 m2] final"},
		{"a master joins late", in(model.NewPair, true), plain, "stage-pair[m2] restart-master[m2] commit-pair[m2] delete-former-pair[m1 m2] final"},
		{"cut at the end", func(m *Master) { m.Info.PublicKey = "new" }, in(model.NewPair, true), "delete-former-pair[m2] final"},
		{"stopped", plain, stopped(plain), "master-stopped: master m2"},
		{"stopped later", in(model.NewPair, true), stopped(in(model.NewPair, true)), "master-stopped: master m2"},
		{"two rotations", in(model.FormerPair, false), func(m *Master) { m.Pair.Staged = model.Rotation{From: "old", To: "other"} }, "cannot-rotate: masters m1 and m2"},
		{"salt-api", plain, func(m *Master) { m.Pair, m.Info.Way = nil, model.SaltAPI }, "cannot-rotate: master m2 is reached through salt-api"},
		{"fed", plain, func(m *Master) { m.Pair = nil }, "cannot-rotate: master m2 is fed by the registry"},
		{"cluster", plain, func(m *Master) { m.Info.Cluster = "east" }, "cannot-rotate: master m2 is in the cluster east"},
		{"signed", plain, func(m *Master) { m.Info.SignKey = "sign" }, "cannot-rotate: master m2 signs its key"},
	} {
		var masters []Master
		for i, edit := range []func(*Master){c.m1, c.m2} {
			name := fmt.Sprint("m", i+1)
			masters = append(
				masters,
				Master{Name: name, Info: model.MasterFacts{PublicKey: "old"}, Pair: &model.PairFacts{Machine: name, Running: true}},
			)
			edit(&masters[i])
		}
		p, err := For(masters, pki.Pair{}, model.Actor{})
		var got string
		for _, line := range p.Lines() {
			got += fmt.Sprint(line.Action, line.Masters, " ")
		}
		if got += map[bool]string{true: "undo", false: "final"}[len(p.CallOff) > 0]; err != nil {
			got = fmt.Sprintf("%s: %v", fault.CodeOf(err), err)
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
	}
}
