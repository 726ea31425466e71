package master

import (
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// The verbs that older lines are judged by.
const (
	verbApply = "apply"
	// VerbSync and VerbWatch are the Actor.Verb of keys sync and of the watcher.
	VerbSync  = "keys sync"
	VerbWatch = "keys sync --watch"
)

// Remember works out what a master's lines, in their order, say about one key.
func Remember(fingerprint string, lines []HistoryLine) model.KeyMemory {
	m := memory{fingerprint: fingerprint}
	for i, line := range lines {
		switch {
		case line.Act == Revoke && line.Old == fingerprint:
			m.revoke(line, line.Cause)
		case line.Inherited != "": // Another master did that.
		case line.Old == fingerprint && (line.Act != Delete || line.State == pki.Accepted):
			if line.ID == m.AcceptedAs {
				m.AcceptedAs, m.AcceptedIn = "", ""
			}
			if cause := causeOf(line, lines[i+1:]); cause != model.Released {
				m.revoke(line, cause)
			}
		case line.New != fingerprint:
		case line.Act == Restore:
			m.AcceptedAs, m.AcceptedIn = "", ""
			m.Lifted = append(m.Lifted, strings.Fields(line.Lifts)...)
			m.lift(func(model.Revocation) bool { return true })
		case line.Act == Accept:
			m.accept(line)
			// Only a release without Restore lines can have accepted a revoked key. Its sync did so by accident.
			m.lift(func(r model.Revocation) bool { return line.Verb != VerbSync || r.Verb == VerbSync })
		case line.Act == Adopt:
			m.accept(line)
		}
	}
	return m.KeyMemory
}

type memory struct {
	model.KeyMemory
	fingerprint string
}

func (m *memory) accept(line HistoryLine) {
	if m.AcceptedAs, m.AcceptedIn = line.ID, line.Run; m.FirstAs == "" {
		m.FirstAs, m.FirstIn = line.ID, line.Run
	}
}

func (m *memory) revoke(line HistoryLine, cause model.Cause) {
	m.Lifted = slices.DeleteFunc(m.Lifted, func(run string) bool { return run == line.Run })
	if !slices.ContainsFunc(m.Revocations, func(r model.Revocation) bool { return r.Run == line.Run && r.Cause == cause }) {
		m.Revocations = append(m.Revocations, line.Revocation(cause))
	}
}

func (m *memory) lift(chosen func(model.Revocation) bool) {
	m.Revocations = slices.DeleteFunc(m.Revocations, func(r model.Revocation) bool {
		if r.Cause == model.Banned || !chosen(r) {
			return false
		}
		m.Lifted = append(m.Lifted, r.Run)
		return true
	})
}

// Revocation reads the line as a revocation of its old key.
func (l HistoryLine) Revocation(cause model.Cause) model.Revocation {
	return model.Revocation{Actor: l.Actor, Time: l.Time, ID: l.ID, Fingerprint: l.Old, Cause: cause, Reason: l.Reason}
}

// causeOf says why a line's old key went. Lines that name no cause are judged by their verb.
func causeOf(line HistoryLine, later []HistoryLine) model.Cause {
	switch {
	case line.Cause != "":
		return line.Cause
	case line.Act != Delete:
		return model.Revoked
	case line.Verb == VerbWatch:
		// The host may only have moved. If the key was revoked, the registry says so.
		return model.Released
	case line.Verb == verbApply:
		// The host moved away, unless the run finished a rekey.
		succeeds := func(next HistoryLine) bool { return next.Act == Accept && next.Run == line.Run && next.New != line.Old }
		if !slices.ContainsFunc(later, succeeds) {
			return model.Released
		}
	}
	return model.Revoked
}

// CheckAccept is the gate that every accept passes, after its master has found the key under no
// other id. It refuses a key that was revoked there and has not been restored.
func CheckAccept(change Change, remembered model.KeyMemory) error {
	fingerprint := change.To.Accepted.Fingerprint()
	against := remembered.Against(fingerprint, false)
	if len(against) == 0 {
		return nil
	}
	hint := "give the host a new key: saltstrap rekey " + change.ID +
		"; if the key was revoked by mistake, add --repair to apply or keys sync"
	at := slices.IndexFunc(against, func(r model.Revocation) bool { return r.Cause == model.Banned })
	if at >= 0 {
		hint = "give the host a new key: saltstrap rekey --force " + change.ID
	}
	return fault.New(fault.KeyRevoked, "the key %s for %s was %s", fingerprint, change.ID, against[max(at, 0)]).WithHint("%s", hint)
}
