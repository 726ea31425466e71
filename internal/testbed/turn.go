package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// awaitTurn bounds how many beds on this machine use real Salt at once, across
// test processes. Without that, Salt's and saltstrap's timeouts measure the load.
func (b *Bed) awaitTurn() {
	b.t.Helper()
	b.check(locked("queue", func() error {
		for turn := 0; ; turn = (turn + 1) % (runtime.NumCPU() + 1) {
			lock, err := os.Create(filepath.Join(cacheDir, fmt.Sprintf("turn-%d.lock", turn)))
			if err != nil {
				return err
			}
			if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
				b.turn = lock
				return nil
			}
			lock.Close()
			time.Sleep(100 * time.Millisecond)
		}
	}))
}

// endTurn also logs the cost, which decides how much of real Salt fits into CI.
func (b *Bed) endTurn() {
	if b.turn != nil {
		b.turn.Close()
		b.t.Logf("the hosts used %.0f s of CPU", time.Duration(b.cpu.Load()).Seconds())
	}
}
