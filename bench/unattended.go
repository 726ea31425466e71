package main

import (
	"fmt"
	"log"

	"saltstrap/bench/simhost"
)

// unattendedFleet enrols a big simulated fleet from a saved plan, once. Then a full status and one from the masters alone take turns.
func unattendedFleet(l *lab) {
	keys, err := simhost.Keys(20_000 / *shrink)
	must(err)
	masters := l.simulate(keys)
	for _, command := range []string{"plan --out plan.json", "apply --plan plan.json"} {
		_, megabytes := l.timedWithMemory(command, l.saltstrap(command))
		row{fmt.Sprintf("`%s`, %d new hosts: memory", command, len(keys)), "simulated", "MB", samples{megabytes}}.atMost(500)
	}
	if accepted := len(masters[0].Keys().Accepted); accepted != len(keys) {
		log.Fatalf("%d of %d keys are accepted", accepted, len(keys))
	}

	var full, fullMemory, seconds, memory samples
	for range *repeats {
		took, megabytes := l.timedWithMemory("status", l.saltstrap("status"))
		full, fullMemory = append(full, took), append(fullMemory, megabytes)
		took, megabytes = l.timedWithMemory("status --masters-only", l.saltstrap("status --masters-only"))
		seconds, memory = append(seconds, took), append(memory, megabytes)
	}
	work := fmt.Sprintf("`status --masters-only`, %d hosts", len(keys))
	row{work, "simulated", "s", seconds}.within("`status`", full, 0.1)
	row{work + ": memory", "simulated", "MB", memory}.atMost(500)
	row{fmt.Sprintf("`status`, %d hosts: memory", len(keys)), "simulated", "MB", fullMemory}.atMost(500)
}
