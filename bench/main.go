// Bench measures saltstrap beside its last release, a plain script, Ansible and salt-cloud,
// and prints the figures of docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	"saltstrap/internal/testbed"
)

// A group is the rows that share their test hosts.
type group struct {
	name    string
	measure func(*lab)
	// realSalt says that the group runs on 3008, or on what SALT names. The others have too many minions for it, or none.
	realSalt bool
}

var groups = []group{
	{"one", oneHost, true},
	{"two", twoHosts, true},
	{"ten", tenHosts, true},
	{"keys", oneHostOfMany, true},
	{"plan", planManyHosts, false},
	{"delay", slowNetwork, true},
	{"thousand", thousandHosts, false},
	{"fleet", simulatedFleet, false},
	{"unattended", unattendedFleet, false},
	{"validate", validateBigMaps, false},
	{"inventory", readBigInventory, false},
	{"upgrade", upgradeFive, true},
	{"silence", silentMinions, true},
	{"recovery", slowestRecovery, true},
}

var (
	chosen = flag.String("rows", "one,two,ten,keys,plan,delay,thousand,fleet,unattended,validate,inventory,upgrade,silence,recovery",
		"the groups of rows to measure")
	repeats         = flag.Int("n", 3, "measurements behind each median")
	skipped         = flag.String("skip", "", "contestants to leave out, such as release, keys-given, floor, ansible or salt-cloud")
	release         = flag.String("release", "0e125d8", "the commit to build and to run beside today's program")
	shrink          = flag.Int("shrink", 1, "divides the sizes of plan, thousand, fleet and validate, for a quick look")
	ansiblePlaybook = flag.String("ansible", "ansible-playbook", "the program that runs playbooks")
	verbose         = flag.Bool("v", false, "show each command's output, with times")
	profile         = flag.Bool("profile", false, "show the CPU time of each program on the machine; it needs perf, and spoils the times")
)

// A child process is told which group to measure, and where the program of -release is.
const (
	groupVariable   = "SALTSTRAP_BENCH_GROUP"
	releaseVariable = "SALTSTRAP_BENCH_RELEASE"
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *repeats < 1 || *shrink < 1 || *shrink > 20 || flag.NArg() > 0 {
		log.Fatal("-n must be 1 or more and -shrink 1 to 20, and there are no arguments")
	}
	if name := os.Getenv(groupVariable); name != "" {
		testbed.Main(find(name))
	}
	var selected []group
	for name := range strings.SplitSeq(*chosen, ",") {
		selected = append(selected, find(name))
	}
	if takesPart(previous) {
		must(os.Setenv(releaseVariable, buildRelease()))
	}
	fmt.Println("| Work | On | saltstrap | Against | Ratio | Goal | |\n|---|---|---|---|---|---|---|")
	for _, g := range selected {
		must(g.command().Run())
	}
}

func find(name string) group {
	i := slices.IndexFunc(groups, func(g group) bool { return g.name == name })
	if i < 0 {
		log.Fatalf("there are no rows called %q; the choices are %s", name, flag.Lookup("rows").DefValue)
	}
	return groups[i]
}

// command gives the group a process of its own, since a process has one kind of Salt.
func (g group) command() *exec.Cmd {
	self, err := os.Executable()
	must(err)
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), groupVariable+"="+g.name)
	if !g.realSalt {
		cmd.Env = append(cmd.Env, "SALT=standin")
	}
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// Run is called inside the test hosts' namespaces.
func (g group) Run() int {
	l := &lab{}
	l.Bed = testbed.New(l)
	l.Binary() // Builds it, which must not be timed.
	g.measure(l)
	return 0
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
