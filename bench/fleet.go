package main

import (
	"crypto/ed25519"
	_ "embed"
	"fmt"
	"log"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"saltstrap/bench/simhost"
	"saltstrap/internal/testbed"
)

//go:embed python.sh
var simulatedPython string

// fleetFigures are those of one verb on one size of fleet. A master's are the highest of any.
type fleetFigures struct{ seconds, memory, logins, saltAtOnce samples }

// fleetWorks are the states of the hosts in a first and a second apply.
var fleetWorks = [2]string{"new", "converged"}

// thousandHosts has today's program and the release take turns on simulated hosts.
func thousandHosts(l *lab) {
	keys, err := simhost.Keys(1000 / *shrink)
	must(err)
	figures := map[string]*[2]fleetFigures{ours.name: {}, previous: {}}
	for range *repeats {
		for _, program := range programs() {
			l.enrolFleet(program, keys, figures[program])
		}
	}
	for i, work := range fleetWorks {
		work, got, was := fmt.Sprintf("%d %s hosts", len(keys), work), figures[ours.name][i], figures[previous][i]
		row{work, "simulated", "s", got.seconds}.within(*release, was.seconds, 1)
		row{work + ": memory", "simulated", "MB", got.memory}.beside(*release, was.memory)
	}
}

func simulatedFleet(l *lab) {
	large := 20_000 / *shrink
	small := large / 20
	keys, err := simhost.Keys(large)
	must(err)
	figures := map[int]*[2]fleetFigures{small: {}, large: {}}
	for range *repeats {
		for _, size := range []int{small, large} {
			l.enrolFleet(ours.name, keys[:size], figures[size])
		}
	}
	const on = "simulated"
	for i, work := range fleetWorks {
		work, got := fmt.Sprintf("%d %s hosts", large, work), figures[large][i]
		row{work, on, "s", got.seconds}.within(fmt.Sprintf("%d hosts", small), figures[small][i].seconds, 22)
		row{work + ": memory", on, "MB", got.memory}.atMost(500)
		row{work + ": logins on a master", on, "", got.logins}.atMost(1)
		row{work + ": Salt clients at once on a master", on, "", got.saltAtOnce}.atMost(1)
	}
}

// enrolFleet applies twice to new simulated hosts, one for each key.
func (l *lab) enrolFleet(program string, keys []string, figures *[2]fleetFigures) {
	l.scoped(func() {
		masters := l.simulate(keys)
		for i, work := range fleetWorks {
			l.applyToFleet(program, fmt.Sprintf("%s, %d %s hosts", program, len(keys), work), masters, &figures[i])
			if accepted := len(masters[0].Keys().Accepted); accepted != len(keys) {
				log.Fatalf("%d of %d keys are accepted", accepted, len(keys))
			}
		}
	})
}

// simulate starts three masters and a host for each key, and maps them.
func (l *lab) simulate(keys []string) []*testbed.Master {
	var masters []*testbed.Master
	for i := range 3 {
		m := l.Master(fmt.Sprint("master", i))
		m.WriteFile("/opt/saltstack/salt/bin/python3", simulatedPython, 0o755)
		masters = append(masters, m)
	}
	listener, err := net.Listen("tcp4", ":0")
	must(err)
	l.Cleanup(func() { _ = listener.Close() })
	fleet, port := simhost.Fleet{}, listener.Addr().(*net.TCPAddr).Port
	var text, known strings.Builder
	for i, key := range keys {
		address := fmt.Sprintf("127.1.%d.%d", i/250, 1+i%250)
		endpoint := net.JoinHostPort(address, strconv.Itoa(port))
		_, private, err := ed25519.GenerateKey(nil)
		must(err)
		hostKey, err := ssh.NewSignerFromKey(private)
		must(err)
		fleet.Add(endpoint, hostKey, testbed.Version(), key)
		known.WriteString(knownhosts.Line([]string{knownhosts.HashHostname(knownhosts.Normalize(endpoint))}, hostKey.PublicKey()) + "\n")
		text.WriteString(mapEntry(fmt.Sprint("web", i), address, port, masters))
	}
	go fleet.Serve(listener)
	l.write("map.yml", "hosts:\n"+text.String())
	l.trust()
	l.write(".ssh/known_hosts", known.String())
	return masters
}

func (l *lab) applyToFleet(program, what string, masters []*testbed.Master, figures *fleetFigures) {
	before := map[*testbed.Master]int{}
	for _, m := range masters {
		before[m] = m.Logins()
		m.WriteFile("/run/salt-processes", "", 0o644)
	}
	seconds, memory := l.timedWithMemory(what, l.program(program, "apply -y"))
	var logins, atOnce []float64
	for _, m := range masters {
		logins = append(logins, float64(m.Logins()-before[m]))
		for count := range strings.FieldsSeq(m.ReadFile("/run/salt-processes")) {
			running, err := strconv.ParseFloat(count, 64)
			must(err)
			atOnce = append(atOnce, running)
		}
	}
	log.Printf("%s: %.0f MB, and %d ping jobs a master", what, memory, len(atOnce)/len(masters))
	figures.seconds, figures.memory = append(figures.seconds, seconds), append(figures.memory, memory)
	figures.logins, figures.saltAtOnce = append(figures.logins, slices.Max(logins)), append(figures.saltAtOnce, slices.Max(atOnce))
}
