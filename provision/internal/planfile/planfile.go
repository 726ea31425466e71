// Package planfile reads and writes saved plans. docs/saved-plans.md describes the format.
package planfile

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/provision/internal/plan"
)

const (
	format = "saltstrap-plan"
	// Version numbers the format. A reader refuses what it does not know, so any new field raises it.
	Version = 1
	// maxSize leaves 2 KiB for each of the most hosts that a run can have.
	maxSize = 1 << 30
)

// File is a saved plan.
type File struct {
	Header
	// Hosts is sorted by ID.
	Hosts []Host `json:"hosts"`
}

// Header says what was planned, by whom and how.
type Header struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Verb    string    `json:"verb"`
	Made    time.Time `json:"made"`
	By      string    `json:"by"`
	// Program is the version of saltstrap that made it.
	Program string `json:"saltstrap"`
	// Flags holds those that shaped the plan, each as "--name" or "--name=value".
	Flags []string `json:"flags"`
}

// Host is one host's part of a saved plan.
type Host struct {
	ID string `json:"id"`
	// Address, Port and Masters are as in the map. HostKey is empty if the host did not answer.
	Address string   `json:"host,omitempty"`
	Port    int      `json:"port,omitempty"`
	HostKey string   `json:"host_key,omitempty"`
	Masters []string `json:"masters"`

	Result model.Result   `json:"result"`
	Wave   int            `json:"wave,omitempty"`
	Error  *fault.Failure `json:"error,omitempty"`
	Notes  []string       `json:"notes,omitempty"`
	plan.Saved
}

// Find returns nil for an id that the plan lacks.
func (f *File) Find(id string) *Host {
	at, found := slices.BinarySearchFunc(f.Hosts, id, func(h Host, id string) int { return strings.Compare(h.ID, id) })
	if !found {
		return nil
	}
	return &f.Hosts[at]
}

// Write encodes one host at a time, so that a big plan is never in memory twice.
func (f *File) Write(w io.Writer) error {
	f.Format, f.Version = format, Version
	out := bufio.NewWriter(w)
	fmt.Fprint(out, strings.TrimSuffix(indented(f.Header, ""), "\n}"), ",\n  \"hosts\": [")
	for i, host := range f.Hosts {
		if i > 0 {
			fmt.Fprint(out, ",")
		}
		fmt.Fprint(out, "\n    ", indented(host, "    "))
	}
	fmt.Fprintf(out, "\n  ],\n  \"checksum\": %q\n}\n", f.checksum())
	return out.Flush()
}

func indented[T Header | Host | *plan.SavedStep](part T, prefix string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	if err := encoder.Encode(part); err != nil {
		panic(err) // These types hold only what JSON can express.
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// checksum is of the content, so other line endings or indentation do no harm. It shows damage, not forgery.
func (f *File) checksum() string {
	sum := sha256.New()
	_, _ = io.WriteString(sum, indented(f.Header, "")) // A hash never fails.
	for _, host := range f.Hosts {
		_, _ = io.WriteString(sum, indented(host, ""))
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// Read refuses a file that is damaged, or of a newer format.
func Read(path string) (*File, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fault.New(fault.BadFiles, "cannot read the plan: %w", err).WithHint("give --plan the file that --out wrote")
	}
	var label struct {
		Format  string
		Version int
	}
	switch err := json.Unmarshal(text, &label); {
	case label.Format != format && !bytes.Contains(text[:min(len(text), 100)], []byte(format)):
		return nil, fault.New(fault.BadFiles, "%s is not a saved plan", path).
			WithHint("give --plan the file that --out wrote; what --json prints is only a report")
	case err != nil:
		return nil, damaged(path, text, err)
	case label.Version > Version:
		return nil, fault.New(fault.BadFiles, "%s has format %d, and this saltstrap knows only %d", path, label.Version, Version).
			WithHint("apply it with the saltstrap that made it, or make the plan again with this one")
	}

	var stored struct {
		File
		Checksum string `json:"checksum"`
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&stored); err != nil {
		return nil, damaged(path, text, err)
	}
	if stored.Checksum != stored.checksum() {
		return nil, damaged(path, text, errors.New("its content does not match its checksum"))
	}
	if !stored.shareSteps() {
		return nil, damaged(path, text, errors.New("a step is empty"))
	}
	return &stored.File, nil
}

// shareSteps keeps one copy of a step that many hosts have, since a run holds the plan to its end. It fails for a null.
func (f *File) shareSteps() bool {
	shared := map[string]*plan.SavedStep{}
	for _, host := range f.Hosts {
		for i, step := range host.Steps {
			if step == nil {
				return false
			}
			text := indented(step, "")
			shared[text] = cmp.Or(shared[text], step)
			host.Steps[i] = shared[text]
		}
	}
	return true
}

// readText also takes the byte order mark and the UTF-16 that a Windows tool may have given the file.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxSize:
		return nil, fmt.Errorf("%s is larger than the limit of 1 GiB", path)
	}
	text := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = text.ReadFrom(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return text.Bytes(), err
}

func damaged(path string, text []byte, cause error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](cause); ok {
		path += fmt.Sprintf(":%d", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	return fault.New(fault.BadFiles, "%s: the plan is damaged: %w", path, cause).
		WithHint("make the plan again; to apply only part of a plan, give names or --exclude rather than edit it")
}

// Clear removes an earlier plan, so that a run which fails leaves none to be applied by mistake. It refuses any other file.
func Clear(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, 100))
	if err != nil {
		return err
	}
	if len(start) > 0 && !bytes.Contains(start, []byte(`"`+format+`"`)) {
		return fmt.Errorf("%s exists, and is not a saved plan", path)
	}
	return os.Remove(path)
}
