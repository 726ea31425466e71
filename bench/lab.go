package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"saltstrap/internal/testbed"
)

// lab is a test bed, and stands where a test would.
type lab struct {
	*testbed.Bed
	cleanups []func()
}

func (*lab) Helper()                           {}
func (*lab) Failed() bool                      { return false }
func (*lab) Logf(string, ...any)               {}
func (*lab) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (*lab) Skipf(format string, args ...any)  { log.Fatalf(format, args...) }
func (l *lab) Cleanup(f func())                { l.cleanups = append(l.cleanups, f) }

// scoped ends the hosts that do has started.
func (l *lab) scoped(do func()) {
	mark := len(l.cleanups)
	do()
	for _, cleanup := range slices.Backward(l.cleanups[mark:]) {
		cleanup()
	}
	l.cleanups = l.cleanups[:mark]
}

// write puts a file into the operator's home.
func (l *lab) write(name, text string) {
	path := filepath.Join(l.Home, name)
	must(os.MkdirAll(filepath.Dir(path), 0o700))
	must(os.WriteFile(path, []byte(text), 0o600))
}

// command prepares a program as the operator would run it.
func (l *lab) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir = append(l.Env(), "LC_ALL=C.UTF-8"), l.Home
	return cmd
}

// saltstrap prepares a verb on map.yml.
func (l *lab) saltstrap(line string) *exec.Cmd {
	return l.Saltstrap(append(strings.Fields(line), "-c", l.Home, "-m", "map.yml")...)
}

// trust records the hosts' SSH keys, and writes the ssh_config of OpenSSH and Ansible.
func (l *lab) trust(hosts ...*testbed.Host) {
	var known strings.Builder
	for _, h := range hosts {
		known.WriteString(knownhosts.Line([]string{h.Addr}, h.HostKey) + "\n")
	}
	l.write(".ssh/known_hosts", known.String())
	l.write("ssh_config", fmt.Sprintf("User root\nBatchMode yes\nIdentityFile %s\nUserKnownHostsFile %s/.ssh/known_hosts\n", l.Key, l.Home))
}

// mapEntry is a host that installs Salt from its own package sources.
func mapEntry(id, address string, port int, masters []*testbed.Master) string {
	return fmt.Sprintf("  - %s: {ssh_host: %s, ssh_port: %d, script_args: -r, minion: {master: [%s]}}\n",
		id, address, port, strings.Join(addresses(masters), ", "))
}

func (l *lab) writeMap(masters []*testbed.Master, hosts []*testbed.Host) {
	var text strings.Builder
	for _, h := range hosts {
		text.WriteString(mapEntry(h.Name, h.Addr, 22, masters))
	}
	l.write("map.yml", "hosts:\n"+text.String())
}

func addresses(masters []*testbed.Master) []string {
	var all []string
	for _, m := range masters {
		all = append(all, m.Addr)
	}
	return all
}

// timed runs commands that must succeed, one after another on a quiet machine, and returns the seconds.
func timed(what string, cmds ...*exec.Cmd) float64 {
	settle()
	output := &transcript{start: time.Now()}
	busy := busySeconds()
	var reports []func()
	for _, cmd := range cmds {
		cmd.Stdout, cmd.Stderr = output, output
		if *profile {
			reports = append(reports, profiled(cmd))
		}
		if err := cmd.Run(); err != nil {
			log.Fatalf("%s%s: %v", &output.text, what, err)
		}
	}
	seconds := time.Since(output.start).Seconds()
	if *verbose {
		log.Print(&output.text)
	}
	log.Printf("%s: %.2f s, with %.2f s of CPU on the whole machine", what, seconds, busySeconds()-busy)
	for _, report := range reports {
		report()
	}
	return seconds
}

// transcript puts the time before each line.
type transcript struct {
	start time.Time
	text  bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if t.text.Len() == 0 || bytes.HasSuffix(t.text.Bytes(), []byte("\n")) {
			fmt.Fprintf(&t.text, "%7.2f  ", time.Since(t.start).Seconds())
		}
		t.text.Write(line)
	}
	return len(p), nil
}

// settle waits a while for daemons that are still starting, so that nobody pays for another's work.
func settle() {
	const step, quiet, maxSteps = 400 * time.Millisecond, 0.25, 15
	for range maxSteps {
		before := busySeconds()
		time.Sleep(step)
		if busySeconds()-before < quiet*step.Seconds() {
			return
		}
	}
}

// busySeconds is the CPU time that the machine has used since it booted.
func busySeconds() float64 {
	const ticksPerSecond = 100
	stat, err := os.ReadFile("/proc/stat")
	must(err)
	var user, nice, system float64
	_, err = fmt.Sscanf(string(stat), "cpu %f %f %f", &user, &nice, &system)
	must(err)
	return (user + nice + system) / ticksPerSecond
}

// timedWithMemory also returns the peak resident memory in MB. GNU time measures it,
// because a child of this process would start with this process's own peak.
func (l *lab) timedWithMemory(what string, cmd *exec.Cmd) (seconds, megabytes float64) {
	seconds = timed(what, l.command("time", append([]string{"-f", "%M", "-o", "peak"}, cmd.Args...)...))
	text, err := os.ReadFile(filepath.Join(l.Home, "peak"))
	must(err)
	var kibibytes float64
	_, err = fmt.Sscan(string(text), &kibibytes)
	must(err)
	return seconds, kibibytes * 1024 / 1e6
}
