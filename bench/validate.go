package main

import (
	"fmt"
	"strings"
)

// linear is how much more a host of a large job may cost than one of a small job.
const linear = 1.2

func validateBigMaps(l *lab) {
	validateTenfold(l, "validate", 100_000 / *shrink)
	validateTenfold(l, "validate --explain *", 20_000 / *shrink)
}

func validateTenfold(l *lab, line string, large int) {
	small := large / 10
	seconds, memory := map[int]samples{}, map[int]samples{}
	for _, size := range []int{small, large} {
		var text strings.Builder
		for i := range size {
			fmt.Fprintf(&text, "  - web%d:\n      ssh_host: 10.%d.%d.%d\n      grains: {rack: r%d}\n", i, i>>16, i>>8&255, i&255, i/40)
		}
		l.write("map.yml", "metal:\n"+text.String())
		l.write("cloud.providers", "saltify: {driver: saltify}\n")
		l.write("cloud.profiles", "metal: {provider: saltify, ssh_username: ops, minion: {master: [192.0.2.1, 192.0.2.2]}}\n")
		for range *repeats {
			took, peak := l.timedWithMemory(fmt.Sprint(line, ", ", size), l.saltstrap(line))
			seconds[size], memory[size] = append(seconds[size], took), append(memory[size], peak)
		}
	}
	work, other := fmt.Sprintf("`%s`, %d hosts", line, large), fmt.Sprintf("%d hosts", small)
	row{work, "no hosts", "s", seconds[large]}.within(other, seconds[small], 10*linear)
	row{work + ": memory", "no hosts", "MB", memory[large]}.within(other, memory[small], 10*linear)
}
