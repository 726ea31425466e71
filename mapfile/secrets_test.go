package mapfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/model"
)

// byCommand adds the sdb profile c, which runs script with the key as $1.
func (f files) byCommand(script string) files {
	f["fetch"] = script
	f["cloud"] += "\nc: {driver: command, command: [sh, DIR/fetch]}"
	return f
}

// noting answers with the key, and notes it in the file asked.
const noting = `echo "$1" >>DIR/asked; echo "$1"`

func asked(options Options) string {
	text, _ := os.ReadFile(filepath.Join(options.ConfigDir, "asked")) // There is none if nothing was asked.
	return strings.Join(slices.Sorted(strings.FieldsSeq(string(text))), " ")
}

func only(names ...string) func(*Fleet) []Host {
	return func(f *Fleet) []Host {
		return slices.DeleteFunc(slices.Clone(f.Hosts), func(h Host) bool { return !slices.Contains(names, h.ID) })
	}
}

func TestOnlyWhatSelectedHostsUseIsFetchedAndOnce(t *testing.T) {
	f := files{
		"cloud": "minion: {master: m}\npassword: sdb://c/overridden\nsaltstrap: {registry: {etcd: {endpoints: e, username: u, " +
			"password: sdb://c/etcd}}}",
		"cloud.profiles": "p: {provider: s, password: sdb://c/shared, ssh_password: sdb://c/loses, grains: {pin: sdb://c/pin}}\n" +
			"unused: {provider: s, password: sdb://c/unused, saltstrap: {masters: {x: {password: sdb://c/unused}}}}",
		"map": `p:
- a: {sudo_password: sdb://c/a, saltstrap: {masters: {m: {password: sdb://c/master}}}}
- b: {sudo_password: sdb://c/shared}
- d: {sudo_password: sdb://c/d, requires: a}
- c@x: {ssh_host: sdb://c/c.lan, gateway: {ssh_gateway: sdb://c/jump, ssh_gateway_password: sdb://c/hop}}`,
	}.withProfile().byCommand(noting)

	options := f.write(t, Options{SecretsFor: only("b", "c@x")})
	fleet := must(Load(options))(t)
	same(t, asked(options), "c.lan etcd hop jump master pin shared")
	same(t, fleet.Hosts[1].Login, model.Login{Host: "b", Password: "shared", SudoPassword: "shared"})
	same(t, fleet.Hosts[3].Requires, []string{"a"})
	same(t, fleet.Hosts[2].Login, model.Login{Host: "c.lan", Password: "shared", Gateway: &model.Login{Host: "jump", Password: "hop"}})
	sameYAML(t, fleet.Hosts[2].Grains, `{pin: pin}`)
	same(t, fleet.Masters["m"].Machines[0].Password, "master")
	same(t, fleet.Registry.Etcd.Password, "etcd")
	same(t, len(fleet.Warnings), 0)

	for want, options := range map[string]Options{
		"a c.lan d etcd hop jump master pin shared": {}, "a d etcd master pin shared": {SecretsFor: only("d")},
		"etcd master": {SecretsFor: only()}, "": {Lenient: true},
	} {
		options = f.write(t, options)
		same(t, len(must(Load(options))(t).Warnings), 0)
		same(t, asked(options), want)
	}
}

func TestTheFirstCommandRunsAloneAndTheRestTogether(t *testing.T) {
	// The first finds no other under way; each later one waits for all four to have begun.
	f := oneHost("grains: {a: sdb://c/a, b: sdb://c/b, c: sdb://c/c, d: sdb://c/d}").byCommand(`
echo "$1" >>DIR/asked
if mkdir DIR/first; then sleep 0.2; else until [ "$(wc -l <DIR/asked)" = 4 ]; do sleep 0.05; done; fi
echo "saw-$(wc -l <DIR/asked)"`)
	var saw []string
	for _, value := range f.host(t).Grains {
		saw = append(saw, value.(string))
	}
	slices.Sort(saw)
	same(t, strings.Join(saw, " "), "saw-1 saw-4 saw-4 saw-4")
}

func TestCommands(t *testing.T) {
	with := func(profile, key string) files {
		f := oneHost("password: 'sdb://c/" + key + "'")
		f["cloud"] += "\nc: {driver: command, " + profile + "}"
		return f
	}
	const odd = `a b/$(id) "x";*`
	for profile, want := range map[string]model.Secret{
		`command: [printf, '<%s>']`:                         "<" + odd + ">",
		`command: [printf, '<%s>', 'op://{key}', last]`:     "<op://" + odd + "><last>",
		`command: [printf, ' %s \n2\r\n\n']`:                " " + odd + " \n2",
		`command: [printf, '%s\r\nnote'], first_line: true`: odd,
	} {
		same(t, with(profile, odd).host(t).Login.Password, want)
	}
	for profile, want := range map[string]string{
		`command: [sh, -c, 'echo hunter2; echo hunter2 >&2; exit 3']`: "map:3:15: cannot fetch sdb://c/600: sh ended with exit status 3",
		`command: [printf, '\n%.0s']`:                                 "it is empty",
		`command: [no-such-program]`:                                  "no-such-program is not installed",
		`command: [DIR/map]`:                                          "map cannot be run: permission denied",
		`command: ['yes']`:                                            "more than the limit of 1 MiB",
		`command: [sleep], timeout: 0.05`:                             "sleep did not end within 50ms",
	} {
		with(profile, "600").refused(t, Options{}, want)
		with(profile, "600").load(t, Options{Lenient: true})
	}
	for profile, want := range map[string]string{
		`command: pass show`:             `cloud:2:4: sdb profile "c" needs command, as a list`,
		`command: [a, {key}]`:            "quote a value that starts with [ or {",
		`command: [a], timeout: soon`:    "timeout must be a number",
		`command: [a], first_line: once`: "first_line must be true or false",
		`command: [a], shell: true`:      `the command driver has no setting "shell"`,
	} {
		with(profile, "x").refused(t, Options{Lenient: true}, want)
	}
	with("command: [echo]", "--help").refused(t, Options{Lenient: true}, "must not start with -")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := LoadContext(ctx, with("command: [sleep]", "600").write(t, Options{}))
	if _, ok := errors.AsType[Problem](err); !ok {
		t.Errorf("an interrupted fetch gives %v", err)
	}
}

func TestWhatTheWholeFleetDependsOnCannotWait(t *testing.T) {
	const want = " is needed before hosts are selected"
	for settings, name := range map[string]string{
		"name: X": "name", "provider: X": "provider", "requires: [X]": "requires", "domain: X": "domain", "script_args: X": "script_args",
		"minion: X": "minion", "grains: X": "grains", "gateway: X": "gateway", "saltstrap: X": "saltstrap",
		"minion: {id: X}": "minion.id", "minion: {master: [m, X]}": "minion.master", "minion: {grains: X}": "minion.grains",
	} {
		oneHost(strings.ReplaceAll(settings, "X", "sdb://c/x")).byCommand(noting).refused(t, Options{Lenient: true}, ": "+name+want)
	}
	for _, f := range []files{
		{"map": "g: sdb://c/x"}, {"map": "g: [sdb://c/x]"}, {"map": "g: [a: sdb://c/x]"}, {"roster": "a: sdb://c/x"},
		{"map": "saltstrap: sdb://c/x\ng: [a]"}, {"inventory.csv": "name,profile\na,sdb://c/x"},
		files{"map": "p: [a]", "cloud.profiles": "p: {provider: s, extends: sdb://c/x}"}.withProfile(),
	} {
		f.byCommand(noting).refused(t, Options{Lenient: true}, want)
	}
}

func TestTemplatesAndFetchedSecrets(t *testing.T) {
	f := oneHost("script: DIR/deploy\ngrains: {pin: sdb://c/1234}\nlicence: sdb://c/abc").byCommand(noting)
	f["deploy"] = "{{ vm['licence'] }} {{ vm.grains.pin }}"
	same(t, f.host(t).Install.Script.Text, "abc 1234")

	f = oneHost("sudo_password: {{ opts.get('password', 'default') }}").byCommand(noting)
	f["cloud"] += "\npassword: sdb://c/x"
	f.refused(t, Options{}, "write its sdb:// address instead")
}

func TestAnAddressForTheMinionIsLeftAlone(t *testing.T) {
	t.Setenv("PW", secret)
	f := files{
		"cloud":          "minion: {master: m}\nenv: {driver: env}",
		"cloud.profiles": "p: {provider: s, minion: {db: {pass: [sdb://env/PW]}, other: sdb://c/x}}",
		"map": `p:
- a: {password: sdb://env/PW, minion: {env: {driver: env}, c: {driver: vault}, own: {driver: consul}, key: sdb://own/k}}
- b`,
	}.withProfile().byCommand(noting)
	options := f.write(t, Options{SecretsFor: only("a")})
	hosts := must(Load(options))(t).Hosts
	sameYAML(t, hosts[0].Minion, `{c: {driver: vault}, db: {pass: ["sdb://env/PW"]}, env: {driver: env}, id: a, key: "sdb://own/k", `+
		`master: m, other: "sdb://c/x", own: {driver: consul}}`)
	same(t, hosts[0].Login.Password, secret)
	same(t, hosts[0].FromSDB, nil)
	same(t, asked(options), "")
	sameYAML(t, f.load(t, Options{}).Hosts[1].Minion, `{db: {pass: [hunter2]}, id: b, master: m, other: x}`)
}
