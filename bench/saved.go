package main

import (
	"fmt"
	"log"

	"saltstrap/bench/simhost"
)

// savedPlan saves the plan that enrols a big fleet, and applies it.
func savedPlan(l *lab) {
	keys, err := simhost.Keys(20_000 / *shrink)
	must(err)
	commands := []string{"plan --out plan.json", "apply --plan plan.json"}
	memory := map[string]samples{}
	for range *repeats {
		l.scoped(func() {
			masters := l.simulate(keys)
			for _, command := range commands {
				_, peak := l.timedWithMemory(command, l.saltstrap(command))
				memory[command] = append(memory[command], peak)
			}
			if accepted := len(masters[0].Keys().Accepted); accepted != len(keys) {
				log.Fatalf("%d of %d keys are accepted", accepted, len(keys))
			}
		})
	}
	for _, command := range commands {
		row{fmt.Sprintf("`%s`, %d new hosts: memory", command, len(keys)), "simulated", "MB", memory[command]}.atMost(500)
	}
}
