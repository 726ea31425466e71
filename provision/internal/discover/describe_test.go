package discover

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

func TestOnlyAddressesPassForMasters(t *testing.T) {
	for output, want := range map[string][]string{
		`["str", "salt"]`: {"salt"},
		`["failover", ["192.0.2.1:4507", "[2001:db8::1]:4506"]]`: {"192.0.2.1:4507", "[2001:db8::1]:4506"},
		`["func", "pick.master"]`:                                nil,
		`["str", "sdb://env/HOME"]`:                              nil,
		`["str", ["salt", "{{ 1 }}"]]`:                           nil,
		`["str", "a\nb"]`:                                        nil,
		`["str", "-oProxyCommand"]`:                              nil,
		`'cmd.run_stdout' is not available.`:                     nil,
	} {
		answer, _ := json.Marshal(output)
		if got, _, _ := parseConfig(answer); !slices.Equal(got, want) {
			t.Errorf("%s gives %q", output, got)
		}
	}
}

func TestAMinionThatUsesOneMasterAtATimeSaysSo(t *testing.T) {
	for output, want := range map[string]string{
		`["failover", ["a", "b"]]`: "failover", `["distributed", ["a", "b"]]`: "distributed", `["str", ["a", "b"]]`: "", `["failover", "a"]`: "",
	} {
		answer, _ := json.Marshal(output)
		if _, got, _ := parseConfig(answer); got != want {
			t.Errorf("%s gives %q", output, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	const given = "192.0.2.10"
	all := map[string]*findings{}
	add := func(id, kernel string, masters []string, addresses ...string) {
		all[id] = &findings{id: id, acceptedBy: []string{given}, answered: true, masters: masters}
		all[id].grains.Kernel, all[id].grains.IPv4 = kernel, addresses
	}
	add("a", "Linux", []string{"salt"}, "10.0.0.5", "127.0.0.1", "192.0.2.11", "192.0.2.77")
	add("b", "Linux", []string{given, "other"}, "192.0.2.11", "198.51.100.1", "fe80::1", "2001:db8::1%{{ x }}")
	add("c", "Windows", nil, "# nonsense")
	all["b"].dropIn = []string{"master", "log_level", "grains.salt-cloud", "grains.rack", "id"}
	var got Fleet
	got.describe(all, []string{given})

	want := Fleet{
		Minions: []Minion{
			{ID: "a", Address: "192.0.2.77", Masters: []string{"salt"}, Notes: []string{
				"its address is a guess; it also has 10.0.0.5, 192.0.2.11",
			}},
			{ID: "b", Address: "198.51.100.1", Masters: []string{given, "other"}, Additive: true, Notes: []string{
				"it keeps what saltstrap has written to it: grains.rack, log_level", "its address is a guess; it also has 192.0.2.11",
			}},
			{ID: "c", Masters: []string{given}, Additive: true, Hold: "it does not run Linux", Notes: []string{
				"its masters are unknown; these are the ones that accept its key", "its address is unknown; its id stands in for it",
			}},
		},
		Aliases: map[string][]string{"salt": {given}},
		Notes:   []string{"minions also name the master other, which plan will log in to; check that the name leads to it from here"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
