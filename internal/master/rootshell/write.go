package rootshell

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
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
	m.index.Lock()
	if slices.ContainsFunc(changes, master.Change.Accepts) {
		m.prepareIndex(ctx)
	}
	errs, err := m.write(ctx, changes)
	lost := fault.Is(err, fault.ConnectionLost)
	if lost {
		errs, err = m.writeAgain(ctx, slices.Clone(changes), err)
	}
	m.writes.Gather = m.index.gather()
	m.index.Unlock()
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
	errs, err := m.write(ctx, changes)
	for i := range errs {
		if changes[i].Guard == nil && fault.Is(errs[i], fault.MasterChanged) {
			errs[i] = lost
		}
	}
	return errs, err
}

// write asks the guards only once it has the connection that it will use. A run that is
// suspended after that loses the connection as it loses its locks.
func (m *machine) write(ctx context.Context, changes []master.Change) ([]error, error) {
	shell, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	var (
		errs     = master.Admit(ctx, changes)
		request  bytes.Buffer
		sent     []int
		ids      []string
		accepted []pki.PublicKey
	)
	for i, change := range changes {
		if errs[i] != nil {
			continue
		}
		sent, ids = append(sent, i), append(ids, change.ID)
		encodeChange(&request, change)
		encodeRecords(&request, change)
		if change.Accepts() {
			accepted = append(accepted, change.To.Accepted)
		}
	}
	if len(sent) == 0 {
		return errs, nil
	}
	cmd := m.command("write minion keys", script("stage.sh")+script("write.sh"), map[string]string{
		"decide": script("write.awk"), "fragments": fragments(accepted), "stamp": m.index.stamp, "indexed_holders": m.index.holders(accepted),
	}, keyFiles(ids)...)
	cmd.Stdin = request.Bytes()
	result, err := m.runOn(ctx, shell, cmd)
	if err := failure(cmd, result, err); err != nil {
		return nil, err
	}
	answers, _, _ := strings.Cut(result.Stdout, "\nstamp=")
	verdicts := strings.FieldsFunc(answers, func(r rune) bool { return r == '\n' })
	if len(verdicts) != len(sent) {
		return nil, fault.Script(fault.MasterFailed, cmd.Name, fmt.Sprintf("%d answers to %d changes", len(verdicts), len(sent)))
	}
	var done []master.Change
	for n, i := range sent {
		if errs[i] = verdictError(verdicts[n]); errs[i] == nil {
			done = append(done, changes[i])
		}
	}
	m.index.advance(result.Stdout, done...)
	return errs, nil
}

func (m *machine) CheckWrite(ctx context.Context) error {
	_, err := m.probes.One(ctx, struct{}{})
	return err
}

func (m *machine) probeAll(ctx context.Context, callers []struct{}) ([]struct{}, error) {
	index := &keyIndex{}
	// A probe moves the stamp too, but need not wait for writes in a run that has no index.
	if m.index.begun.Load() {
		index = &m.index
	}
	index.Lock()
	defer index.Unlock()
	name := "write in " + m.vars["keys_dir"] + " and " + m.vars["cache_dir"]
	output, err := m.check(ctx, m.command(name, script("stage.sh")+script("check-write.sh"), map[string]string{"stamp": index.stamp}))
	index.advance(output)
	return callers, err
}

// encodeChange writes the format that write.awk describes.
func encodeChange(request *bytes.Buffer, change master.Change) {
	fmt.Fprintf(request, "change %s %s %s\n", change.ID, digest(change.From), digest(change.To))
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
	case "in-use":
		return master.ErrCloned(id, holder)
	default:
		return master.ErrChanged(id)
	}
}

func (m *machine) RotateAES(ctx context.Context) (bool, error) {
	includes, _ := json.Marshal([]string{m.vars["config_dir"] + "/master", m.vars["config_dir"] + "/master.d/*.conf", "no-events"})
	cmd := m.command("ask for an AES rotation", script("rotate.sh"), map[string]string{"program": script("rotate.py"), "includes": string(includes)})
	// Any valid key will do for the id that salt-key is to delete.
	cmd.Stdin = m.info.PublicKey.File()
	output, err := m.check(ctx, cmd)
	return filedump.Parse(output).Facts["rotated"] != "", err
}
