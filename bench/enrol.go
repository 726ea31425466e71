package main

import (
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"saltstrap/internal/pki"
	"saltstrap/internal/testbed"
)

//go:embed rivals
var rivalFiles embed.FS

// rivalsNeeds is what Ansible runs on, and what bootstrap-salt would otherwise download.
var rivalsNeeds = testbed.With("python3", "python3-apt", "python3-yaml", "pciutils", "procps")

// againsPerHeat is how often a second run is timed. It is short, and so varies much.
const againsPerHeat = 3

// race is two masters, on which the contestants enrol new hosts in turn.
type race struct {
	*lab
	masters []*testbed.Master
	// pairs are the keys that the floor and Ansible are given beforehand.
	pairs []pki.Pair
	heats int

	first, again map[string]samples
}

// A contestant prepares its files for some hosts, and returns what makes the commands to time.
type contestant struct {
	name    string
	prepare func(*race, []*testbed.Host) func(again bool) []*exec.Cmd
	// repeatable says that it is also timed on the hosts that it has enrolled.
	repeatable bool
}

var (
	ours      = contestant{"saltstrap", withProgram("saltstrap"), true}
	released  = contestant{previous, withProgram(previous), true}
	given     = contestant{"keys-given", (*race).withKeysGiven, false}
	floor     = contestant{"floor", (*race).withFloor, false}
	keyFloor  = contestant{"floor-making-keys", (*race).withFloorMakingKeys, false}
	ansible   = contestant{"ansible", (*race).withAnsible, true}
	saltCloud = contestant{"salt-cloud", withSaltCloud("bootstrap"), true}
	bareCloud = contestant{"salt-cloud-bare", withSaltCloud("bare"), false}
)

func twoHosts(l *lab) {
	contestants := []contestant{ours, released, given, floor, keyFloor, ansible}
	if l.RealSalt() {
		contestants = append(contestants, saltCloud, bareCloud)
	}
	r := newRace(l, 2)
	r.run(contestants...)
	first := row{"2 new hosts", l.SaltInUse(), "s", r.first[ours.name]}
	first.faster("salt-cloud", r.first[saltCloud.name], 8)
	first.faster("salt-cloud with a bare script", r.first[bareCloud.name], 8)
	first.faster("Ansible", r.first[ansible.name], 2)
	r.besideTheFloor(first)
	first.within(*release, r.first[previous], 1)
	again := row{"2 hosts again", l.SaltInUse(), "s", r.again[ours.name]}
	again.within(*release, r.again[previous], 1)
	again.faster("salt-cloud", r.again[saltCloud.name], 1)
	again.faster("Ansible", r.again[ansible.name], 5)
}

// oneHost leaves a core free for making the key, as a host of its own does.
func oneHost(l *lab) {
	r := newRace(l, 1)
	r.run(ours, released, given, floor, keyFloor)
	first := row{"1 new host", l.SaltInUse(), "s", r.first[ours.name]}
	r.besideTheFloor(first)
	first.beside(*release, r.first[previous])
}

func tenHosts(l *lab) {
	r := newRace(l, 10)
	r.run(ours, given, floor, keyFloor)
	r.besideTheFloor(row{"10 new hosts", l.SaltInUse(), "s", r.first[ours.name]})
}

// besideTheFloor adds rows in which both sides make keys, and neither does, to show the share of that.
func (r *race) besideTheFloor(first row) {
	const goal = 1.05
	first.within("floor", r.first[floor.name], goal)
	first.beside("floor that makes its keys", r.first[keyFloor.name])
	if first.ours = r.first[given.name]; first.ours != nil {
		first.work += ", keys made beforehand"
		first.within("floor", r.first[floor.name], goal)
	}
}

func newRace(l *lab, size int) *race {
	r := &race{lab: l, pairs: make([]pki.Pair, size), first: map[string]samples{}, again: map[string]samples{}}
	var wg sync.WaitGroup
	for i := range r.pairs {
		wg.Go(func() {
			var err error
			r.pairs[i], err = pki.Generate(4096)
			must(err)
		})
	}
	must(os.CopyFS(l.Home, rivalFiles))
	// salt-cloud runs on the first master, and needs an SSH client there. Ansible needs Python on both.
	first := []testbed.Option{testbed.With("openssh-client", "python3")}
	if l.RealSalt() {
		first = append(first, testbed.SaltInstalled("salt-cloud"))
	}
	r.masters = []*testbed.Master{l.Master("master1", first...), l.Master("master2", testbed.With("python3"))}
	for _, m := range r.masters {
		m.Upload(filepath.Join(l.Home, "rivals"), "/root/rivals")
		m.Ping("nobody") // Returns once the workers have started.
	}
	wg.Wait()
	return r
}

// run takes the contestants in turn, so that a change in the machine's speed hits them all.
func (r *race) run(contestants ...contestant) {
	for range *repeats {
		for _, c := range contestants {
			if takesPart(c.name) {
				r.scoped(func() { r.heat(c) })
			}
		}
	}
}

func (r *race) heat(c contestant) {
	r.heats++
	var hosts []*testbed.Host
	for i := range r.pairs {
		hosts = append(hosts, r.Host(fmt.Sprintf("web%d-%d", r.heats, i), rivalsNeeds, testbed.SaltInSources()))
	}
	r.trust(append(slices.Clone(hosts), r.masters[0].Host, r.masters[1].Host)...)
	commands := c.prepare(r, hosts)
	what := fmt.Sprintf("%s, %d hosts", c.name, len(hosts))
	r.first[c.name] = append(r.first[c.name], timed(what, commands(false)...))
	log.Printf("%s: logins on one host: %d", what, hosts[0].Logins())
	for again := 0; c.repeatable && again < againsPerHeat; again++ {
		r.again[c.name] = append(r.again[c.name], timed(what+" again", commands(true)...))
	}
	for _, h := range hosts {
		h.Stop()
	}
	for _, m := range r.masters {
		if denied := m.EverDenied(); len(denied) > 0 {
			log.Fatalf("%s got %v denied on %s", c.name, denied, m.Name)
		}
		// Without the history too, or the keys that are made beforehand would count as revoked.
		m.Run(`rm -rf "$1"/minions*/* "$1"/.saltstrap-history.jsonl "$1"/.saltstrap-memory`, m.KeyDir)
	}
}

func withProgram(name string) func(*race, []*testbed.Host) func(bool) []*exec.Cmd {
	return func(r *race, hosts []*testbed.Host) func(bool) []*exec.Cmd {
		r.writeMap(r.masters, hosts)
		return func(bool) []*exec.Cmd { return []*exec.Cmd{r.program(name, "apply -y")} }
	}
}

func (r *race) withKeysGiven(hosts []*testbed.Host) func(bool) []*exec.Cmd {
	text := "hosts:\n"
	for i, h := range hosts {
		keys := fmt.Sprintf("{priv_key: %q, pub_key: %q, ", string(r.pairs[i].Private), r.pairs[i].Public.File())
		text += strings.Replace(mapEntry(h.Name, h.Addr, 22, r.masters), "{", keys, 1)
	}
	r.write("map.yml", text)
	return func(bool) []*exec.Cmd { return []*exec.Cmd{r.saltstrap("apply -y")} }
}

// premake writes all that the floor and Ansible copy: accepted/ID, and files/ID/ for each host's /etc/salt.
func (r *race) premake(hosts []*testbed.Host) {
	must(os.RemoveAll(filepath.Join(r.Home, "accepted")))
	for i, h := range hosts {
		public := string(r.pairs[i].Public.File())
		r.write("accepted/"+h.Name, public)
		r.write("files/"+h.Name+"/pki/minion/minion.pub", public)
		r.write("files/"+h.Name+"/pki/minion/minion.pem", string(r.pairs[i].Private))
		config := fmt.Sprintf("id: %s\nmaster: [%s]\n", h.Name, strings.Join(addresses(r.masters), ", "))
		r.write("files/"+h.Name+"/minion.d/id.conf", config)
	}
}

func (r *race) withFloor(hosts []*testbed.Host) func(bool) []*exec.Cmd {
	r.premake(hosts)
	args := []string{"rivals/floor.sh", strings.Join(addresses(r.masters), " ")}
	for _, h := range hosts {
		args = append(args, h.Name+"="+h.Addr)
	}
	return func(bool) []*exec.Cmd { return []*exec.Cmd{r.command("sh", args...)} }
}

// withFloorMakingKeys has each host also make a key while it installs. The key is not even used,
// so this is less than any tool has to do whose private keys stay on the hosts.
func (r *race) withFloorMakingKeys(hosts []*testbed.Host) func(bool) []*exec.Cmd {
	commands := r.withFloor(hosts)
	return func(again bool) []*exec.Cmd {
		cmd := commands(again)[0]
		cmd.Env = append(cmd.Env, "ALONGSIDE=openssl genrsa 4096")
		return []*exec.Cmd{cmd}
	}
}

func (r *race) withAnsible(hosts []*testbed.Host) func(bool) []*exec.Cmd {
	r.premake(hosts)
	r.writeInventory(r.masters, hosts)
	return func(again bool) []*exec.Cmd {
		return []*exec.Cmd{r.playbook(fmt.Sprintf("%d%t", r.heats, again), "rivals/playbook.yml")}
	}
}

func (l *lab) writeInventory(masters []*testbed.Master, hosts []*testbed.Host) {
	inventory := "[masters]\n" + strings.Join(addresses(masters), "\n") + "\n[minions]\n"
	for _, h := range hosts {
		inventory += h.Name + " ansible_host=" + h.Addr + "\n"
	}
	l.write("inventory", inventory)
}

// playbook gives each run connections of its own, as runs that are minutes apart have.
func (l *lab) playbook(run string, args ...string) *exec.Cmd {
	cmd := l.command(*ansiblePlaybook, append([]string{"-i", "inventory"}, args...)...)
	cmd.Env = append(cmd.Env, "ANSIBLE_CONFIG=rivals/ansible.cfg", fmt.Sprintf("ANSIBLE_SSH_CONTROL_PATH_DIR=%s/c%s", l.Home, run))
	return cmd
}

// withSaltCloud takes one of the profiles of set-up-salt-cloud.sh.
func withSaltCloud(profile string) func(*race, []*testbed.Host) func(bool) []*exec.Cmd {
	return func(r *race, hosts []*testbed.Host) func(bool) []*exec.Cmd { return r.mapForSaltCloud(profile, hosts) }
}

func (r *race) mapForSaltCloud(profile string, hosts []*testbed.Host) func(bool) []*exec.Cmd {
	m := r.masters[0]
	if !m.Exists("/etc/salt/key") {
		m.Upload(r.Key, "/etc/salt/key")
		m.Run("sh /root/rivals/set-up-salt-cloud.sh")
	}
	text, ids := profile+":\n", []string{"/root/rivals/ping.sh"}
	for _, h := range hosts {
		text += fmt.Sprintf("  - %s: {ssh_host: %s, minion: {master: %s}}\n", h.Name, h.Addr, m.Addr)
		ids = append(ids, h.Name)
	}
	m.WriteFile("/etc/salt/map", text, 0o644)
	return func(again bool) []*exec.Cmd {
		deploy := m.Command("salt-cloud", "-y", "-P", "-m", "/etc/salt/map")
		if again {
			return []*exec.Cmd{deploy} // It asks the minions by itself.
		}
		return []*exec.Cmd{deploy, m.Command("sh", ids...)}
	}
}
