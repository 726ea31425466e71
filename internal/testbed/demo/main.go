// Demo enrols three test hosts with two test masters, and shows each command.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"saltstrap/internal/testbed"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("demo: ")
	testbed.Main(demo{})
}

// demo stands where a test would. It needs no cleaning up: the hosts end with the process.
type demo struct{}

func (demo) Helper()                           {}
func (demo) Cleanup(func())                    {}
func (demo) Failed() bool                      { return false }
func (demo) Logf(string, ...any)               {}
func (demo) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (demo) Skipf(format string, args ...any)  { log.Fatalf(format, args...) }

func (d demo) Run() int {
	manager := testbed.Manager(cmp.Or(os.Getenv("MANAGER"), string(testbed.Apt)))
	if !slices.Contains(testbed.Managers, manager) {
		log.Fatalf("MANAGER=%s is not one of %v", manager, testbed.Managers)
	}
	bed := testbed.New(d)
	fmt.Println("Starting two masters and three hosts. The first run takes a few minutes, to fetch Debian and Salt.")
	fmt.Printf("They have real OpenSSH, sudo and %s, and %s.\n", manager, bed.SaltInUse())
	masters := bed.Masters([]string{"master1", "master2"})
	var hosts []*testbed.Host
	for _, name := range []string{"web1", "web2", "db1"} {
		hosts = append(hosts, bed.Host(name, testbed.WithManager(manager)))
	}

	text := mapText(masters, hosts)
	must(os.WriteFile(filepath.Join(bed.Home, "map.yml"), []byte(text), 0o600))
	must(os.Rename(bed.PackagesFor(manager), filepath.Join(bed.Home, "packages")))
	fmt.Printf("\n$ cat map.yml\n%s", text)

	show(bed, "What would happen", "plan -m map.yml --packages packages")
	show(bed, "Enrol the hosts", "apply -y -m map.yml --packages packages")
	show(bed, "The second run changes nothing", "apply -y -m map.yml --packages packages")
	show(bed, "The keys on both masters", "keys list -m map.yml")
	fmt.Printf("\nThat was %s. The hosts are gone again.\n", bed.SaltInUse())
	return 0
}

func mapText(masters []*testbed.Master, hosts []*testbed.Host) string {
	var addresses []string
	for _, m := range masters {
		addresses = append(addresses, m.Addr)
	}
	var text strings.Builder
	text.WriteString("servers:\n")
	for _, h := range hosts {
		fmt.Fprintf(&text, "  - %s:\n      ssh_host: %s\n      ssh_username: %s\n      password: %s\n",
			h.Name, h.Addr, testbed.User, testbed.Password)
		// All hosts share this machine's processor, on which a key of the default size takes seconds.
		fmt.Fprintf(&text, "      keysize: 2048\n      minion:\n        master: [%s]\n", strings.Join(addresses, ", "))
	}
	return text.String()
}

func show(bed *testbed.Bed, title, args string) {
	cmd := bed.Saltstrap(strings.Fields(args)...)
	fmt.Printf("\n# %s\n$ saltstrap %s\n", title, args)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	must(cmd.Run())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
