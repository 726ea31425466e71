package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// cpuTime is what the processes of this boot have used so far, with the children that they have waited for.
func (s *system) cpuTime() (used time.Duration) {
	const tick = 10 * time.Millisecond
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*/stat", s.init.Pid))
	for _, file := range files {
		text, _ := os.ReadFile(file) // The process may have ended.
		if fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:])); len(fields) > 15 {
			for _, field := range fields[11:15] {
				ticks, _ := strconv.Atoi(field)
				used += time.Duration(ticks) * tick
			}
		}
	}
	return used
}
