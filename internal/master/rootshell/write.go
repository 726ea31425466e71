package rootshell

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

const (
	oneDay         = 24 * time.Hour
	longRunBatches = 8
	gatherPerKey   = 40 * time.Microsecond
)

func (m *machine) Write(ctx context.Context, changes ...master.Change) []error {
	errs, err := m.writes.Do(ctx, changes...)
	if err != nil {
		return slices.Repeat([]error{err}, len(changes))
	}
	return errs
}

// errAlready is the outcome of a change that found its entry as wanted.
var errAlready = errors.New("the key files are as wanted already")

func (m *machine) writeAll(ctx context.Context, changes []master.Change) ([]error, error) {
	errs, err := m.writeChecked(ctx, changes)
	lost := fault.Is(err, fault.ConnectionLost)
	if lost {
		errs, err = m.writeAgain(ctx, slices.Clone(changes), err)
	}
	for i := range errs {
		already := errors.Is(errs[i], errAlready)
		if errs[i] == nil || already && lost {
			m.announce(ctx, changes[i])
		}
		if already {
			errs[i] = nil
		}
	}
	if m.info.Cluster != "" && slices.ContainsFunc(changes, func(change master.Change) bool { return change.Final }) {
		m.Wait() // See announce.
	}
	return errs, err
}

// writeAgain follows an attempt under which the connection broke. A change without a
// guard only asks whether that one has landed.
func (m *machine) writeAgain(ctx context.Context, changes []master.Change, lost error) ([]error, error) {
	for i, change := range changes {
		if change.Guard == nil {
			changes[i].From = change.To
		}
	}
	errs, err := m.writeChecked(ctx, changes)
	for i := range errs {
		if changes[i].Guard == nil && fault.Is(errs[i], fault.MasterChanged) {
			errs[i] = lost
		}
	}
	return errs, err
}

// errRemembered is the outcome of an accept whose key has lines in the history that we have not judged.
var errRemembered = errors.New("the history knows the key")

// writeChecked takes one round trip for keys that are new to the master. The others come
// back unwritten, and are sent again if they pass master.CheckAccept.
func (m *machine) writeChecked(ctx context.Context, changes []master.Change) ([]error, error) {
	errs, err := m.write(ctx, changes, nil)
	if err != nil {
		return nil, err
	}
	var (
		known        []int
		fingerprints []string
	)
	for i, change := range changes {
		if errors.Is(errs[i], errRemembered) {
			known, fingerprints = append(known, i), append(fingerprints, change.To.Accepted.Fingerprint())
		}
	}
	if len(known) == 0 {
		return errs, nil
	}
	found, err := m.recallEach(ctx, fingerprints)
	var (
		passed []master.Change
		places []int
		judged = map[string]int{}
	)
	for n, i := range known {
		if errs[i] = err; err == nil {
			errs[i] = master.CheckAccept(changes[i], found[n].memory)
		}
		if errs[i] == nil {
			passed, places, judged[fingerprints[n]] = append(passed, changes[i]), append(places, i), found[n].lines
		}
	}
	again, err := m.write(ctx, passed, judged)
	if fault.Is(err, fault.ConnectionLost) {
		return nil, err
	}
	for n, i := range places {
		switch {
		case err != nil:
			errs[i] = err
		case errors.Is(again[n], errRemembered):
			errs[i] = master.ErrChanged(changes[i].ID)
		default:
			errs[i] = again[n]
		}
	}
	return errs, nil
}

// write asks the guards only once it has the connection that it will use. A run that is
// suspended after that loses the connection as it loses its locks.
// judged holds, by fingerprint, how many lines of the history CheckAccept has seen.
func (m *machine) write(ctx context.Context, changes []master.Change, judged map[string]int) ([]error, error) {
	shell, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	var (
		errs         = master.Admit(ctx, changes)
		now          = time.Now()
		request      bytes.Buffer
		sent         []int
		ids          []string
		fingerprints []string
		accepted     []pki.PublicKey
	)
	for i, change := range changes {
		if errs[i] != nil {
			continue
		}
		sent, ids = append(sent, i), append(ids, change.ID)
		encodeChange(&request, change, judged, now)
		encodeHistory(&request, change)
		if change.Accepts() {
			accepted, fingerprints = append(accepted, change.To.Accepted), append(fingerprints, change.To.Accepted.Fingerprint())
		}
	}
	if len(sent) == 0 {
		return errs, nil
	}
	vars := searchVars(accepted)
	vars["decide"], vars["fingerprints"] = script("write.awk"), strings.Join(fingerprints, "\n")
	cmd := m.historyCommand("write minion keys", script("holders.sh")+script("write.sh"), vars, keyFiles(ids)...)
	cmd.Stdin = request.Bytes()
	result, err := m.runOn(ctx, shell, cmd)
	if err := failure(cmd, result, err); err != nil {
		return nil, err
	}
	verdicts := strings.Split(strings.TrimSuffix(result.Stdout, "\n"), "\n")
	if len(verdicts) != len(sent)+1 {
		return nil, fault.Script(fault.MasterFailed, cmd.Name, fmt.Sprintf("%d answers to %d changes", len(verdicts)-1, len(sent)))
	}
	for n, i := range sent {
		errs[i] = verdictError(verdicts[n])
	}
	searched, _ := strconv.Atoi(verdicts[len(sent)]) // It is empty if no key was to be accepted.
	m.paceWrites(searched)
	return errs, nil
}

// paceWrites has a long run's writes wait for each other. Each batch has the master look at all
// its keys, so batches must grow with the keys if the cost of a host is to stay the same.
func (m *machine) paceWrites(searched int) {
	if searched == 0 {
		return
	}
	if m.searchedBatches++; m.searchedBatches >= longRunBatches {
		m.writes.Gather = min(time.Duration(searched)*gatherPerKey, maxGather)
	}
}

func (m *machine) CheckWrite(ctx context.Context) error {
	_, err := m.probes.One(ctx, struct{}{})
	return err
}

func (m *machine) probeAll(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	name := "write in " + m.vars["keys_dir"] + " and " + m.vars["cache_dir"]
	_, err := m.check(ctx, m.historyCommand(name, script("check-write.sh"), nil))
	return callers, err
}

// encodeChange writes the format that write.awk describes.
func encodeChange(request *bytes.Buffer, change master.Change, judged map[string]int, now time.Time) {
	fmt.Fprintf(request, "change %s %s %s", change.ID, digest(change.From), digest(change.To))
	if change.Accepts() {
		fingerprint := change.To.Accepted.Fingerprint()
		fmt.Fprintf(request, " %s %d", fingerprint, judged[fingerprint])
	}
	request.WriteByte('\n')
	if date := backdated(change, now); date.Before(now) {
		fmt.Fprintf(request, "date %s\n", date.UTC().Format("200601021504.05"))
	}
	from := change.From.Slots()
	for i, to := range change.To.Slots() {
		switch *to {
		case *from[i]:
		case "":
			fmt.Fprintf(request, "unlink %s\n", pki.Directories[i])
		default:
			fmt.Fprintf(request, "put %s\n|%s\n", pki.Directories[i], strings.ReplaceAll(string(*to), "\n", "\n|"))
		}
	}
}

// backdated is the date for an accepted file: now, less the key's age in whole days. Each date takes a process, so a batch
// should have few. The time of day stays, since Salt 3006 takes a file with the same date for the same key.
// A key that replaces another must look new, or a sync would ping the minion that is connected with the other.
func backdated(change master.Change, now time.Time) time.Time {
	if !change.Accepts() || change.From.Accepted != "" || change.Made.Unix() <= 0 {
		return now
	}
	return now.Add(-now.Sub(change.Made).Truncate(oneDay))
}

// digest reduces an entry to base64 digits. Anybody can have a master store
// any text as a pending key, and this form means the same to Go and to every awk.
func digest(entry pki.Entry) string {
	var files []string
	for _, key := range entry.Slots() {
		switch *key {
		case "":
			files = append(files, "-")
		case pki.Blank:
			files = append(files, "k")
		default:
			files = append(files, "k"+strings.Map(keepBase64, string(*key)))
		}
	}
	return strings.Join(files, ",")
}

func keepBase64(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '+' || r == '/' {
		return r
	}
	return -1
}

func verdictError(line string) error {
	verdict, rest, _ := strings.Cut(line, " ")
	id, holder, _ := strings.Cut(rest, " ")
	switch verdict {
	case "done":
		return nil
	case "already":
		return errAlready
	case "remembered":
		return errRemembered
	case "in-use":
		return master.ErrCloned(id, holder)
	default:
		return master.ErrChanged(id)
	}
}

func (m *machine) RotateAES(ctx context.Context) (bool, error) {
	includes, _ := json.Marshal([]string{m.vars["config_dir"] + "/master", m.vars["config_dir"] + "/master.d/*.conf", "no-events"})
	cmd := m.command("ask for an AES rotation", script("rotate-aes.sh"), map[string]string{
		"program": script("rotate_aes.py"), "includes": string(includes),
	})
	// Any valid key will do for the id that salt-key is to delete.
	cmd.Stdin = m.info.PublicKey.File()
	output, err := m.check(ctx, cmd)
	return filedump.Parse(output).Facts["rotated"] != "", err
}
