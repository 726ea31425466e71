package rootshell

import "saltstrap/internal/master"

// AwaitClientEnd returns once the master's Python client is known to be gone.
func AwaitClientEnd(m master.Master) {
	slot := &m.(*machine).clients
	slot.mu.Lock()
	client := slot.current
	slot.mu.Unlock()
	<-client.gone
}
