package main

import (
	"fmt"

	"saltstrap/bench/simhost"
)

// statusOfFleet has a full status and one from the masters alone take turns on simulated hosts.
func statusOfFleet(l *lab) {
	keys, err := simhost.Keys(20_000 / *shrink)
	must(err)
	l.simulate(keys)
	l.timedWithMemory("enrol the hosts", l.saltstrap("apply -y"))
	var full, seconds, memory samples
	for range *repeats {
		took, _ := l.timedWithMemory("status", l.saltstrap("status"))
		full = append(full, took)
		took, megabytes := l.timedWithMemory("status --masters-only", l.saltstrap("status --masters-only"))
		seconds, memory = append(seconds, took), append(memory, megabytes)
	}
	work := fmt.Sprintf("status --masters-only, %d hosts", len(keys))
	row{work, "simulated", "s", seconds}.within("status", full, 0.1)
	row{work + ": memory", "simulated", "MB", memory}.atMost(500)
}
