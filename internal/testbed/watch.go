package testbed

import (
	"bytes"
	"encoding/binary"
	"maps"
	"sync"
	"syscall"
)

// A watcher counts the writes to each file of a directory. The kernel queues
// them as they happen, so even the shortest-lived file is seen.
type watcher struct {
	fd int

	mu     sync.Mutex
	writes map[string]int
}

func (b *Bed) watch(dir string) *watcher {
	b.t.Helper()
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	b.check(err)
	b.t.Cleanup(func() { _ = syscall.Close(fd) })
	// Deletions keep the kernel from merging two writes of one name.
	_, err = syscall.InotifyAddWatch(fd, dir, syscall.IN_CLOSE_WRITE|syscall.IN_MOVED_TO|syscall.IN_DELETE)
	b.check(err)
	return &watcher{fd: fd, writes: map[string]int{}}
}

func (w *watcher) counts() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	return maps.Clone(w.writes)
}

func (w *watcher) forget(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drain()
	delete(w.writes, name)
}

func (w *watcher) drain() {
	buffer := make([]byte, 4096)
	for {
		n, err := syscall.Read(w.fd, buffer)
		if err != nil {
			return
		}
		for events := bytes.NewBuffer(buffer[:n]); events.Len() > 0; {
			var header struct{ Watch, Mask, Cookie, NameLength uint32 }
			_ = binary.Read(events, binary.NativeEndian, &header) // The kernel returns whole events.
			name := bytes.TrimRight(events.Next(int(header.NameLength)), "\x00")
			if header.Mask&(syscall.IN_CLOSE_WRITE|syscall.IN_MOVED_TO) != 0 {
				w.writes[string(name)]++
			}
		}
	}
}
