package mapfile

import (
	"testing"

	"saltstrap/internal/model"
)

func TestAnotherNameForMasters(t *testing.T) {
	f := files{
		"cloud": "saltstrap: {masters: {salt: [a, 'b:4507'], a: {ssh_username: ops}}}",
		"map":   "saltstrap: {masters: {salt: [a, 'b:4507'], other: a}}\ng: [web: {minion: {master: salt}}]",
	}
	fleet := f.load(t, Options{})
	same(t, fleet.Masters["salt"].Machines, []model.Login{{Host: "a", User: "ops"}, {Host: "b"}})
	same(t, fleet.Masters["other"], fleet.Masters["a"])
	same(t, fleet.MasterAddresses(nil), []string{"salt"})
	same(t, fleet.MasterAddresses([]string{"c"}), []string{"c"})
	for masters, want := range map[string]string{
		"{salt: b}":              "is defined differently",
		"{salt: {ssh_host: a}}":  "is defined differently",
		"{x: salt}":              "has no login to share",
		"{x: 'ssh_host a, b c'}": "neither a mapping nor the address of another master",
	} {
		f["map"] = "saltstrap: {masters: " + masters + "}\ng: [web]"
		f.refused(t, Options{}, want)
	}
}

func TestOnlyTheListedGroupsAreStandalone(t *testing.T) {
	f := files{
		"cloud": "minion: {master: m}\ngrains: {dc: eu}\nssh_port: 23",
		"map":   "saltstrap: {standalone_groups: [old]}\nold: [a: {minion: {master: n}}]\np: [b]",
	}.withProfile()
	hosts := f.load(t, Options{}).Hosts
	same(t, []int{hosts[0].Login.Port, len(hosts[0].Grains), len(hosts[1].Grains)}, []int{23, 0, 1})
	f["map"] += "\nq: [c]"
	f.refused(t, Options{}, `profile "q" is not defined`)
}
