package main

import (
	_ "embed"
	"fmt"
	"log"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/testbed"
)

//go:embed pinger.py
var pinger string

//go:embed window.py
var window string

const restart = "systemctl restart salt-minion"

// install keeps the packages from restarting the minion, which happens once at the end.
const install = `printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
DEBIAN_FRONTEND=noninteractive apt-get -qqy -o Dpkg::Options::=--force-confold install salt-common salt-minion || exit
`

// silentMinions takes a minion through an upgrade, a rekey and a rotation, while its master keeps pinging it.
func silentMinions(l *lab) {
	if !l.RealSalt() {
		log.Print("the rows of silence need real Salt")
		return
	}
	m := l.pingingMaster()
	silences := map[string]samples{}
	measure := func(work string, h *testbed.Host, cmds ...*exec.Cmd) {
		from := l.awaitAnswer(m, h.Name)
		timed(work, cmds...)
		l.awaitAnswer(m, h.Name)
		silences[work] = append(silences[work], longestGap(answerTimes(m, h.Name)[from:]).Seconds())
		log.Printf("%s: silent for %.2f s", work, silences[work][len(silences[work])-1])
	}
	// alone gives the master one minion, as a rotation needs all of them in the map.
	alone := func(name string, work func(h *testbed.Host)) {
		h := l.oldMinion(name, m)
		l.trust(h, m.Host)
		// A key is made before the stop, and a small one does not blur the second in which that falls.
		l.write("map.yml", "hosts:\n"+strings.Replace(mapEntry(h.Name, h.Addr, 22, []*testbed.Master{m}), "{", "{keysize: 2048, ", 1))
		work(h)
		h.Stop()
		m.Run(`rm "$1/minions/$2"`, m.KeyDir, h.Name)
	}
	for repeat := range *repeats {
		alone(fmt.Sprint("bare", repeat), func(h *testbed.Host) {
			measure("apt-get", h, h.Command("sh", "-c", install+restart))
			for second := range cycleSeconds {
				measure("restart", h, awaitSecond(h, second), h.Command("sh", "-c", restart))
			}
		})
		for _, program := range programs() {
			alone(fmt.Sprint(program, repeat), func(h *testbed.Host) {
				measure(program+" upgrade", h, l.program(program, "apply -y --salt-version "+l.Version()))
				for second := range cycleSeconds {
					missing := watchKey(m, h.Name)
					measure(program+" rekey", h, awaitSecond(h, second), l.program(program, "rekey -y --all"))
					silences[program+" window"] = append(silences[program+" window"], missing())
				}
				measure(program+" rotation", h, l.program(program, "keys rotate-master -y"))
			})
		}
	}
	if denied := m.EverDenied(); len(denied) > 0 {
		log.Fatalf("%v were denied", denied)
	}
	silence := func(work string) row {
		return row{"A minion's silence: " + work, l.SaltInUse(), "s", silences[ours.name+" "+work]}
	}
	silence("upgrade").within("`apt-get install` and a restart", silences["apt-get"], 1.2)
	silence("rekey").within("`"+restart+"`", silences["restart"], 1.3)
	row{"A rekey, from revoking the old key to registering the new one", l.SaltInUse(), "s", silences[ours.name+" window"]}.
		beside(*release, silences[previous+" window"])
	silence("rotation").beside("a restart of the minion", silences["restart"])
	for _, work := range []string{"upgrade", "rekey", "rotation"} {
		silence(work).beside(*release, silences[previous+" "+work])
	}
}

// pingingMaster starts a master that pings its minions once a second.
func (l *lab) pingingMaster() *testbed.Master {
	m := l.Master("master")
	m.WriteFile("/root/pinger.py", pinger, 0o644)
	m.Run("setsid /opt/saltstack/salt/bin/python3 /root/pinger.py </dev/null >/root/pinger.log 2>&1 &")
	return m
}

// cycleSeconds is how often a thread of the minion wakes. A minion that has stopped answering ends only at the next
// waking, so the moment of a stop adds up to that much to its silence. Each second of the cycle is measured.
const cycleSeconds = 5

// awaitSecond ends at that second of the minion's cycle.
func awaitSecond(h *testbed.Host, second int) *exec.Cmd {
	const script = `pid=$(systemctl show -p MainPID --value salt-minion)
sleep "$(awk -v second="$1" -v cycle="$2" 'NR == 1 { now = $1 } NR == 2 { print (second + cycle - (now - $22 / 100) % cycle) % cycle }' \
	/proc/uptime "/proc/$pid/stat")"`
	return h.Command("sh", "-ec", script, "sh", strconv.Itoa(second), strconv.Itoa(cycleSeconds))
}

// watchKey returns a function that says for how many seconds the master next accepted no key for the id.
func watchKey(m *testbed.Master, id string) func() float64 {
	var output strings.Builder
	watch := m.Command("/opt/saltstack/salt/bin/python3", "-c", window, m.KeyDir+"/minions/"+id)
	watch.Stdout = &output
	must(watch.Start())
	return func() float64 {
		must(watch.Wait())
		seconds, err := strconv.ParseFloat(strings.TrimSpace(output.String()), 64)
		must(err)
		return seconds
	}
}

// awaitAnswer waits for the minion's next answer, and returns its place in answerTimes.
func (l *lab) awaitAnswer(m *testbed.Master, id string) int {
	next := len(answerTimes(m, id))
	l.Eventually(id+" answers", func() bool { return len(answerTimes(m, id)) > next })
	return next
}

// answerTimes says when the master got each of the minion's answers.
func answerTimes(m *testbed.Master, id string) (times []time.Time) {
	for _, event := range m.Events() {
		if stamp, _ := event.Data["_stamp"].(string); strings.HasSuffix(event.Tag, "/ret/"+id) {
			at, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(stamp, "+00:00"))
			must(err)
			times = append(times, at)
		}
	}
	return times
}

func longestGap(times []time.Time) (longest time.Duration) {
	for i := 1; i < len(times); i++ {
		longest = max(longest, times[i].Sub(times[i-1]))
	}
	return longest
}
