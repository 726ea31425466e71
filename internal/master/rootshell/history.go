package rootshell

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

var directories = map[pki.State]string{
	pki.Accepted: pki.Directories[0], pki.Pending: pki.Directories[1], pki.Rejected: pki.Directories[2], pki.Denied: pki.Directories[3],
}

// encodeRecords follows encodeChange.
func encodeRecords(request *bytes.Buffer, change master.Change) {
	for _, record := range change.HistoryLines() {
		how := "put"
		if record.Act == master.Delete {
			how = "unlink"
		}
		line, _ := json.Marshal(record) // It holds only text and numbers.
		fmt.Fprintf(request, "record %s %s %s\n", how, directories[record.State], line)
	}
}

func (m *machine) History(ctx context.Context) (records []master.HistoryLine, unreadable int, err error) {
	cmd := m.command("read the history of keys", script("stage.sh")+script("history.sh"), nil)
	cmd.Private = true
	output, err := m.check(ctx, cmd)
	// A kill just after the lines were added has them added again.
	seen := map[string]bool{"": true}
	for line := range strings.SplitSeq(output, "\n") {
		var record master.HistoryLine
		switch {
		case seen[line]:
		case json.Unmarshal([]byte(line), &record) != nil || record.Version != master.HistoryVersion:
			unreadable++
		default:
			records = append(records, record)
		}
		seen[line] = true
	}
	return records, unreadable, err
}

// announce fires what salt-key would have for a change that has been made.
func (m *machine) announce(ctx context.Context, change master.Change) {
	gone := change.To == pki.Entry{}
	// From Salt 3008, a cluster's peers act on "delete" by deleting whatever key the id has by
	// then. So it is fired only where no key follows, and before the host's lock is given up.
	clustered := m.info.Cluster != ""
	mayDelete := !clustered || gone && change.Final
	for _, record := range change.HistoryLines() {
		if record.Act == master.Accept && record.Old != "" && mayDelete {
			replaced := record
			replaced.Act, replaced.New = master.Delete, ""
			m.Announce(ctx, replaced.Event(keyTag))
		}
		// A reactor would take the tidying of a pending or denied file for the end of the minion.
		if record.Act != master.Delete || mayDelete && (gone || record.State == pki.Accepted) {
			m.Announce(ctx, record.Event(keyTag))
		}
	}
}

const keyTag = "salt/key"

// sendKeyEvents takes a stopped master for no loss: it has no reactors running.
func (m *machine) sendKeyEvents(ctx context.Context, events []master.Event) error {
	if _, err := m.events.Do(ctx, events...); !errors.Is(err, master.ErrStopped) {
		return err
	}
	return nil
}
