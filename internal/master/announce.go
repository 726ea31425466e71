package master

// Announcer is a Master that fires events about its Writes in the background.
type Announcer interface {
	// Announced waits for the events so far, and returns why any was lost since the last call.
	Announced() error
}

// MissedEvents waits for a master's events about keys. It returns a note for the operator if any was lost.
func MissedEvents(m Master) string {
	if announcer, ok := m.(Announcer); ok {
		if err := announcer.Announced(); err != nil && !m.Info().Stopped {
			return "its reactors missed events about keys: " + err.Error()
		}
	}
	return ""
}

// Event is the line as the data of an event. Salt adds the time.
func (l HistoryLine) Event(tag string) Event {
	return Event{Tag: tag, Data: map[string]any{
		"result": true, "act": l.Act, "id": l.ID, "state": l.State, "old": l.Old, "new": l.New,
		"operator": l.Operator, "machine": l.Machine, "verb": l.Verb, "run": l.Run,
	}}
}
