package mapfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"saltstrap/internal/pki"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/option"
)

// sameHosts describes count hosts in each kind of source.
func sameHosts(count int) map[string]files {
	const entry = "- h%[1]v:\n    ssh_host: h%[1]v.example.com\n    grains: {rack: r%[1]v, roles: [web]}\n"
	var plain, table strings.Builder
	names, variables := []string{}, map[string]any{}
	for i := range count {
		fmt.Fprintf(&plain, entry, i)
		fmt.Fprintf(&table, "h%[1]v,p,h%[1]v.example.com,r%[1]v,[web]\n", i)
		names = append(names, fmt.Sprint("h", i))
		variables[names[i]] = map[string]any{
			"ansible_host": names[i] + ".example.com",
			"saltstrap":    map[string]any{"profile": "p", "grains": map[string]any{"rack": fmt.Sprint("r", i), "roles": []string{"web"}}},
		}
	}
	list, _ := json.MarshalIndent(map[string]any{"_meta": map[string]any{"hostvars": variables}, "web": map[string]any{"hosts": names}}, "",
		"    ")
	kinds := map[string]files{
		"plain":    {"map": "p:\n" + plain.String()},
		"template": {"map": fmt.Sprintf("p:\n{%% for i in range(%d) %%}\n%s{%% endfor %%}", count, fmt.Sprintf(entry, "{{ i }}"))},
		"csv":      {"inventory.csv": "name,profile,ssh_host,grains.rack,grains.roles\n" + table.String()},
		"ansible":  {"inventory.json": string(list)},
	}
	for _, f := range kinds {
		f["cloud"] = "minion: {master: [m1, m2], mine_functions: {network.ip_addrs: []}}"
		f["cloud.profiles"] = "p: {provider: s, ssh_username: ops, password: x, script_args: stable 3008, grains: {dc: eu}}"
		f.withProfile()
	}
	return kinds
}

func TestEverySourceGivesTheSameHosts(t *testing.T) {
	kinds := sameHosts(3)
	for _, f := range kinds {
		same(t, f.load(t, Options{}).Hosts, kinds["plain"].load(t, Options{}).Hosts)
	}
}

// reportCPU adds the CPU time up to the call of its result, which a busy machine distorts less than the clock's.
func reportCPU(b *testing.B) func() {
	used := func() int64 {
		var usage syscall.Rusage
		same(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage), nil)
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := used()
	return func() { b.ReportMetric(float64(used()-start)/1e6/float64(b.N), "cpu-ms/op") }
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		kinds := sameHosts(count)
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			b.Run(fmt.Sprint(kind, "/", count), func(b *testing.B) {
				options := kinds[kind].write(b, Options{})
				b.ReportAllocs()
				defer reportCPU(b)()
				for b.Loop() {
					if fleet, err := Load(options); err != nil || len(fleet.Hosts) != count {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkExplainAll(b *testing.B) {
	for _, count := range []int{2_000, 20_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			options := sameHosts(count)["plain"].write(b, Options{})
			defer reportCPU(b)()
			for b.Loop() {
				fleet := must(Load(options))(b)
				for _, h := range must(fleet.Select([]string{"*"}, nil))(b) {
					must(fleet.Explain(h.ID))(b)
				}
			}
		})
	}
}

// FuzzInventory checks CSV and Ansible's JSON as FuzzLoad checks maps.
func FuzzInventory(f *testing.F) {
	kinds := sameHosts(2)
	f.Add(kinds["csv"]["inventory.csv"])
	f.Add(kinds["ansible"]["inventory.json"])
	f.Add("Title\nid;hold;groups;minion.master;gateway.ssh_gateway\n\"a\" ;x;g;[m];j\n")
	f.Add(listed(`"ansible_host": "{{ a }}x", "a": 1, "ansible_ssh_args": "-J a", "saltstrap": "{hold: x}"`)["inventory"])
	dir := files{"cloud.profiles": kinds["csv"]["cloud.profiles"]}.withProfile().write(f, Options{}).ConfigDir
	f.Fuzz(func(t *testing.T, text string) {
		text = regexp.MustCompile(`(?i)file|script`).ReplaceAllString(strings.ReplaceAll(text, "profile", "\x01"), "x")
		options := Options{ConfigDir: dir, Inventories: []string{"-"},
			Stdin: strings.NewReader(strings.ReplaceAll(text, "\x01", "profile")), Lenient: true}
		if fleet, err := Load(options); err != nil {
			problemsOf(t, err)
		} else {
			checkFit(t, fleet, text)
		}
	})
}

// FuzzLoad checks that any files are either refused with a Problem, or give hosts that are fit to deploy.
func FuzzLoad(f *testing.F) {
	paths, _ := filepath.Glob("../fixtures/maps/*/map")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		f.Add(string(text), "minion: {master: m}", "")
	}
	f.Add("p: [a: &x {minion: {id: b, master: [m, n], grains: {a: 01}}, requires: c}, c: {<<: *x, name: d, minion: }]",
		"e: {driver: env}\nsaltstrap: {masters: {m: [{ssh_host: a}]}, registry: {etcd: {endpoints: [a], key: k, cert: c}}}",
		"p: {extends: q, script_args: -A a -j '{}' stable, script_env: {BS_SALT_MASTER_ADDRESS: b}}\nq: {provider: s, "+
			"gateway: {ssh_gateway: sdb://e/X}}")
	dir := files{"cloud.providers": "s: {driver: saltify}"}.write(f, Options{}).ConfigDir
	f.Fuzz(func(t *testing.T, mapText, cloud, profiles string) {
		// Settings that name other files would let a mutation read outside the test's directory.
		for _, reader := range []string{"include", "import", "_config", "file", "script:", "map:"} {
			mapText, cloud, profiles = strings.ReplaceAll(mapText, reader, "x"), strings.ReplaceAll(cloud, reader, "x"),
				strings.ReplaceAll(profiles, reader, "x")
		}
		for name, text := range map[string]string{"map": mapText, "cloud": cloud, "cloud.profiles": profiles} {
			rewrite(t, filepath.Join(dir, name), text)
		}
		for _, options := range []Options{{Map: dir + "/map"}, {Roster: dir + "/map"}} {
			options.ConfigDir, options.Lenient = dir, true
			if fleet, err := Load(options); err != nil {
				problemsOf(t, err)
			} else {
				checkFit(t, fleet, mapText)
			}
		}
	})
}

// TestAnyShapeInAnyPlace gives every setting values of every kind, which a byte-level fuzzer is slow to do.
func TestAnyShapeInAnyPlace(t *testing.T) {
	shapes := []string{"", "''", "' '", "x", "yes", "[]", "{}", "[~]", "[[a], {b: }]", "{a: [b], '': }", "sdb://e/UNSET"}
	if testing.Short() {
		shapes = []string{"", "[[a], {b: }]"}
	}
	var places []string
	for _, name := range append(option.Names(), "include", "default_include") {
		places = append(places, name+": %s")
	}
	for parent, names := range map[string]string{
		"minion: {%s}":                        "id master master_type append_domain master_finger grains " + strings.Repeat("k", 1010),
		"gateway: {%s}":                       "ssh_gateway",
		"script_env: {%s}":                    "BS_SALT_MASTER_ADDRESS http_proxy",
		"saltstrap: {%s}":                     "masters registry hold config",
		"saltstrap: {masters: {%s}}":          "m",
		"saltstrap: {masters: {m: {%s}}}":     "ssh_host fed_by_registry gateway",
		"saltstrap: {registry: {etcd: {%s}}}": "endpoints key",
	} {
		for name := range strings.FieldsSeq(names) {
			places = append(places, fmt.Sprintf(parent, name+": %s"))
		}
	}
	options := files{"map": "g: [{{ 'a' }}, b: {minion: {x: 1}}]", "cloud": ""}.write(t, Options{Lenient: true})
	t.Chdir(options.ConfigDir)
	for _, place := range places {
		for _, shape := range shapes {
			setting := fmt.Sprintf(place, shape)
			rewrite(t, "cloud", setting+"\ne: {driver: env}")
			if fleet, err := Load(options); err == nil {
				checkFit(t, fleet, setting)
			}
		}
	}
}

// rewrite makes a new file, since truncating one can wait for the disk.
func rewrite(t *testing.T, path, text string) {
	t.Helper()
	same(t, errors.Join(os.RemoveAll(path), os.WriteFile(path, []byte(text), 0o600)), nil)
}

func checkFit(t *testing.T, fleet *Fleet, input string) {
	t.Helper()
	for _, h := range fleet.Hosts {
		if !pki.SafeID(h.ID) || h.Login.Host == "" || len(h.Masters) == 0 || h.Masters[0] == "" {
			t.Errorf("%.100s\ngave the unfit host %+v", input, h)
		}
		want := map[string]any{"minion": h.Minion, "grains": h.Grains}
		data, err := saltyaml.Encode(want)
		if got, _ := saltyaml.Decode(data); err != nil || !saltyaml.Equal(got, want) {
			t.Errorf("%.100s\nwould never converge: %v\n%s", input, err, data)
		}
		if _, err := fleet.Explain(h.ID); err != nil {
			t.Fatal(err)
		}
	}
}
