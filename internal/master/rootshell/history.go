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
	"saltstrap/internal/posixsh"
)

var directories = map[pki.State]string{
	pki.Accepted: pki.Directories[0], pki.Pending: pki.Directories[1],
	pki.Rejected: pki.Directories[2], pki.Denied: pki.Directories[3],
}

// historyCommand is command for a script that works on the history or its index.
func (m *machine) historyCommand(name, text string, vars map[string]string, args ...string) posixsh.Command {
	cmd := m.command(name, script("memory.sh")+script("stage.sh")+text, vars, args...)
	cmd.Vars["memory_awk"] = script("memory.awk")
	return cmd
}

// encodeHistory follows encodeChange.
func encodeHistory(request *bytes.Buffer, change master.Change) {
	for _, line := range change.HistoryLines() {
		how := "put"
		if line.Act == master.Delete {
			how = "unlink"
		}
		text, _ := json.Marshal(line) // It holds only text and numbers.
		fmt.Fprintf(request, "record %s %s %s\n", how, directories[line.State], text)
	}
}

func parseLine(text string) (line master.HistoryLine, ok bool) {
	err := json.Unmarshal([]byte(text), &line)
	return line, err == nil && line.Version == master.HistoryVersion
}

func (m *machine) History(ctx context.Context) (lines []master.HistoryLine, unreadable int, err error) {
	cmd := m.historyCommand("read the history of keys", script("history.sh"), nil)
	cmd.Private, cmd.Bulk = true, true
	output, err := m.check(ctx, cmd)
	// A kill just after the lines were added has them added again.
	seen := map[string]bool{"": true}
	for text := range strings.SplitSeq(output, "\n") {
		if seen[text] {
			continue
		}
		seen[text] = true
		if line, ok := parseLine(text); ok {
			lines = append(lines, line)
		} else {
			unreadable++
		}
	}
	return lines, unreadable, err
}

func (m *machine) Append(ctx context.Context, lines ...master.HistoryLine) (err error) {
	if len(lines) == 0 {
		_, err = m.appendAll(ctx, nil)
	} else {
		_, err = m.appends.Do(ctx, lines...)
	}
	return err
}

// appendAll is not sent again after a lost connection: by then, a Restore could follow a revocation that it has not seen.
func (m *machine) appendAll(ctx context.Context, lines []master.HistoryLine) ([]struct{}, error) {
	var request bytes.Buffer
	encoder := json.NewEncoder(&request)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return nil, err
		}
	}
	cmd := m.historyCommand("add to the history of keys", script("append.sh"), nil)
	cmd.Stdin = request.Bytes()
	result, err := m.runOnce(ctx, cmd)
	return make([]struct{}, len(lines)), failure(cmd, result, err)
}

// announce fires what salt-key would have for a change that has been made.
func (m *machine) announce(ctx context.Context, change master.Change) {
	gone := change.To == pki.Entry{}
	// From Salt 3008, a cluster's peers act on "delete" by deleting whatever key the id has by
	// then. So it is fired only where no key follows, and before the host's lock is given up.
	clustered := m.info.Cluster != ""
	mayDelete := !clustered || gone && change.Final
	for _, line := range change.HistoryLines() {
		if line.Act == master.Accept && line.Old != "" && mayDelete {
			replaced := line
			replaced.Act, replaced.New = master.Delete, ""
			m.Announce(ctx, replaced.Event(keyTag))
		}
		// A reactor would take the tidying of a pending or denied file for the end of the minion.
		if line.Act != master.Delete || mayDelete && (gone || line.State == pki.Accepted) {
			m.Announce(ctx, line.Event(keyTag))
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
