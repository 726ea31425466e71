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

// IdleClient makes the running client look as if it were about to end by itself.
func IdleClient(m master.Master) {
	c := m.(*machine).clients.current
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asked = c.asked.Add(-clientIdle)
}
