package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
)

const (
	samplesPerSecond = 250
	// leastShown keeps the list to the programs that matter, in CPU seconds.
	leastShown = 0.03
)

// profiled makes a command sample the whole machine while it runs. The function that
// it returns prints each program's CPU time.
func profiled(cmd *exec.Cmd) (report func()) {
	data, err := os.CreateTemp("", "saltstrap-profile")
	must(err)
	must(data.Close())
	record := []string{"perf", "record", "-qaB", "-e", "cpu-clock", "-F", fmt.Sprint(samplesPerSecond), "-o", data.Name(), "--", cmd.Path}
	cmd.Args = append(record, cmd.Args[1:]...)
	cmd.Path, err = exec.LookPath("perf")
	must(err)
	return func() {
		table, err := exec.Command("perf", "report", "-q", "--stdio", "--fields", "sample,comm",
			"--sort", "comm", "-i", data.Name()).Output()
		must(err)
		must(os.Remove(data.Name()))
		var shares []string
		for line := range strings.Lines(string(table)) {
			var count float64
			var program string
			// The kernel's idle task is called swapper.
			if _, err := fmt.Sscan(line, &count, &program); err == nil && program != "swapper" && count/samplesPerSecond >= leastShown {
				shares = append(shares, fmt.Sprintf("%s %.2f", program, count/samplesPerSecond))
			}
		}
		log.Print("  CPU seconds: ", strings.Join(shares, ", "))
	}
}
