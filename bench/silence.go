package main

import (
	_ "embed"
	"fmt"
	"log"
	"strings"
	"time"

	"saltstrap/internal/testbed"
)

//go:embed pinger.py
var pinger string

// silentMinions takes a minion through an upgrade, a rekey and a rotation, while its master keeps pinging it.
func silentMinions(l *lab) {
	if !l.RealSalt() {
		log.Print("the rows of silence need real Salt")
		return
	}
	m := l.Master("master")
	m.WriteFile("/root/pinger.py", pinger, 0o644)
	works := []struct{ name, line string }{
		{"an upgrade from " + testbed.Salt3006, "apply --salt-version " + l.Version() + " --packages " + l.Packages()},
		{"a rekey", "rekey --all"},
		{"a rotation of the master's key", "keys rotate-master"},
	}
	silences, runs := make([]samples, len(works)), make([]samples, len(works))
	for repeat := range *repeats {
		h := l.Minion(fmt.Sprint("web", repeat), []*testbed.Master{m}, testbed.SaltVersion(testbed.Salt3006))
		l.trust(h, m.Host)
		l.write("map.yml", fmt.Sprintf("hosts:\n  - %s: {ssh_host: %s, minion: {master: %s}}\n", h.Name, h.Addr, m.Addr))
		if repeat == 0 {
			m.Run("setsid /opt/saltstack/salt/bin/python3 /root/pinger.py </dev/null >/root/pinger.log 2>&1 &")
		}
		for i, work := range works {
			from := l.awaitAnswer(m, h.Name)
			runs[i] = append(runs[i], timed(work.name, l.saltstrap(work.line+" -y")))
			l.awaitAnswer(m, h.Name)
			silences[i] = append(silences[i], longestGap(answerTimes(m, h.Name)[from:]).Seconds())
		}
		h.Stop()
		m.Run(`rm "$1/minions/$2"`, m.KeyDir, h.Name)
	}
	if denied := m.EverDenied(); len(denied) > 0 {
		log.Fatalf("%v were denied", denied)
	}
	for i, work := range works {
		row{"A minion's silence in " + work.name, l.SaltInUse(), "s", silences[i]}.beside("the whole run", runs[i])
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
