package rootshell

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/pki"
)

func (m *machine) Write(ctx context.Context, changes ...master.Change) []error {
	errs, err := m.writes.do(ctx, changes...)
	if err != nil {
		return slices.Repeat([]error{err}, len(changes))
	}
	return errs
}

func (m *machine) writeAll(ctx context.Context, changes []master.Change) ([]error, error) {
	errs := make([]error, len(changes))
	var request bytes.Buffer
	var sent []int
	seen, vars := map[string]bool{}, map[string]string{"decide": script("write.awk"), "accepts": ""}
	for i, change := range changes {
		switch {
		case !pki.SafeID(change.ID):
			errs[i] = fault.New(fault.UnsafeID, "the id %q is not safe to use as a file name", change.ID).WithHint("handle it with salt-key on the master")
		case seen[change.ID]:
			// The script compares with the disk, where the batch's earlier change has yet to land.
			errs[i] = verdictError("changed " + change.ID)
		default:
			seen[change.ID] = true
			sent = append(sent, i)
			encodeChange(&request, change)
			if change.To.Accepted != "" && change.To.Accepted != change.From.Accepted {
				vars["accepts"] = "yes"
			}
		}
	}
	cmd := m.command("write minion keys", "write.sh", vars)
	cmd.Stdin = request.Bytes()
	output, err := m.check(ctx, cmd)
	if err != nil {
		return nil, err
	}
	verdicts := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
	if len(verdicts) != len(sent) {
		return nil, fault.Script(fault.MasterFailed, cmd.Name, fmt.Sprintf("%d answers to %d changes", len(verdicts), len(sent)))
	}
	for n, i := range sent {
		errs[i] = verdictError(verdicts[n])
	}
	return errs, nil
}

// encodeChange writes the format that write.awk describes.
func encodeChange(request *bytes.Buffer, change master.Change) {
	fmt.Fprintf(request, "change %s %s %s\n", change.ID, digest(change.From), digest(change.To))
	from := slots(&change.From)
	for i, to := range slots(&change.To) {
		switch *to {
		case *from[i]:
		case "":
			fmt.Fprintf(request, "unlink %s\n", stateDirs[i])
		default:
			fmt.Fprintf(request, "put %s\n|%s\n", stateDirs[i], strings.ReplaceAll(string(*to), "\n", "\n|"))
		}
	}
}

// digest reduces an entry to base64 digits. Anybody can have a master store
// any text as a pending key, and this form means the same to Go and to every awk.
func digest(entry pki.Entry) string {
	var files []string
	for _, key := range slots(&entry) {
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
	case "in-use":
		return fault.New(fault.ClonedKey, "the key of %s is already accepted for %s", id, holder).
			WithHint("the host was probably cloned; give it a key of its own with: saltstrap rekey %s", id)
	default:
		return fault.New(fault.MasterChanged, "the key files of %s changed since they were read", id).WithHint("run again to plan from the present state")
	}
}

func (m *machine) Rotate(ctx context.Context) (bool, error) {
	cmd := m.command("ask for an AES rotation", "rotate.sh", nil)
	// Any valid key will do for the id that salt-key is to delete.
	cmd.Stdin = m.info.PublicKey.File()
	output, err := m.check(ctx, cmd)
	return filedump.Parse(output).Facts["rotated"] != "", err
}
