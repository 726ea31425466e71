package bootstrap

import (
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
)

// minionProcess is the oldest process of a running minion, by the host's clock.
type minionProcess struct{ started, now time.Time }

func parseProcess(facts map[string]string) minionProcess {
	const ticksPerSecond = 100
	seconds := func(name string) time.Duration {
		// Some date programs print %N as it stands.
		value, _ := strconv.ParseFloat(strings.TrimRight(facts[name], ".%N"), 64)
		return time.Duration(value * float64(time.Second))
	}
	now := time.Unix(0, 0).Add(seconds("now"))
	return minionProcess{started: now.Add(seconds("start_ticks")/ticksPerSecond - seconds("uptime")), now: now}
}

// predates reports whether a file was written after the process started. A date in the future says only that the clock was set back.
func (p minionProcess) predates(written time.Time) bool {
	const slack = 100 * time.Millisecond
	return !written.Before(p.started.Add(slack)) && !written.After(p.now.Add(time.Second))
}

// describeProcess fills in how the running minion compares with its files.
func describeProcess(state *model.HostFacts, facts map[string]string) {
	process := parseProcess(facts)
	state.Age = process.now.Sub(process.started)
	state.Daemons, _ = strconv.Atoi(facts["daemons"])
	state.Outdated = facts["outdated"] != ""
	state.ConfigNewer = process.predates(filedump.Time(facts["config_written"]))
	state.KeyReplaced = state.Key != "" && keyReplaced(facts)
}

// keyReplaced reports whether the running minion may hold another key than the one on disk.
func keyReplaced(facts map[string]string) bool {
	const timeToMakeKey = time.Minute
	process, written := parseProcess(facts), filedump.Time(facts["minion.pem"])
	// A minion makes its own key as it starts, and saves the master's once that is accepted.
	ownWork := written.Sub(process.started) < timeToMakeKey && !filedump.Time(facts["minion_master.pub"]).Before(written)
	return process.predates(written) && !ownWork
}
