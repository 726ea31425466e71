// Package ansible asks the operator's own Ansible how it would log in to the hosts of an inventory.
// The questions are in logins.py, which runs in Ansible's Python and connects to no host.
package ansible

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/secret"
)

//go:embed logins.py
var script string

// launcher keeps the current directory, which may well have a folder called ansible, out of Python's search path.
const launcher = "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop(1))"

const (
	// mark starts an answer. All other lines are Ansible's messages.
	mark = "\x1e"
	// MaxBytes is the most that Ansible may write. It is above a map's limit, since each host repeats what it inherits.
	MaxBytes = 256 << 20
)

// Listing is what Ansible makes of an inventory.
type Listing struct {
	// ConfigFile is the ansible.cfg in use, or empty.
	ConfigFile string `json:"config_file"`
	// Configured holds the options that ansible.cfg and the environment set, for hosts that do not.
	Configured map[string]*Value
	// Hosts holds the options that each host's variables set. Options have the names of Ansible's plugins.
	Hosts  map[string]map[string]*Value
	Groups map[string]struct{ Hosts, Children []string }
	// Unread holds the files of variables that could not be decrypted.
	Unread []string
}

// Value is an option, or a part of one. Beside Origin, at most one of its fields is set.
type Value struct {
	// Origin is a variable, a file, or $NAME for the environment.
	Origin string
	// Data is free-form and fully rendered.
	Data  any
	Items []*Value
	Pairs map[string]*Value
	// Secret, if above 0, is the key for Session.Get.
	Secret int
	// Error says why the value cannot be rendered. Missing is set if another machine might render it.
	Error   string
	Missing bool
}

// Source is a file, directory, script or plugin configuration.
type Source struct {
	Path   string
	Script bool
	// Lenient goes on without the vault's password.
	Lenient bool
}

// Session is one running Ansible. It is the secret.Store for the secrets of its Listing.
type Session struct {
	// Messages holds what Ansible has said, without the text of the inventory.
	Messages []string

	command  *exec.Cmd
	mu       sync.Mutex
	requests io.WriteCloser
	answers  *bufio.Scanner
	failures map[string]*secret.Failure
	closed   func() error
}

// Start gives exec.ErrNotFound if Ansible is not installed. After any other error, a session that is not nil has Messages.
// Without an error the caller must Close it.
func Start(ctx context.Context, source Source) (*Session, *Listing, error) {
	python, err := findPython(ctx)
	if err != nil {
		return nil, nil, err
	}
	s := &Session{command: command(ctx, python, source), failures: map[string]*secret.Failure{}}
	if s.requests, err = s.command.StdinPipe(); err != nil {
		return nil, nil, err
	}
	answers, err := s.command.StderrPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := s.command.Start(); err != nil {
		return nil, nil, err
	}
	s.answers = bufio.NewScanner(io.LimitReader(answers, 2*MaxBytes))
	s.answers.Buffer(nil, MaxBytes)
	s.closed = sync.OnceValue(func() error {
		_ = s.requests.Close() // Wait reports what matters.
		return s.command.Wait()
	})
	// A script that Ansible has started may hold the pipe open after Ansible is killed.
	context.AfterFunc(ctx, func() { _ = answers.Close() })
	listing := &Listing{}
	if err := s.read(listing); err != nil {
		return s, nil, err
	}
	return s, listing, nil
}

func command(ctx context.Context, python string, source Source) *exec.Cmd {
	c := exec.CommandContext(ctx, python, "-c", launcher, script, source.Path)
	if source.Lenient {
		c.Args = append(c.Args, "lenient")
	}
	c.Env = append(os.Environ(),
		// By default Ansible only warns of a source that it cannot read, and lists the rest.
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1",
		// Its messages quote the inventory, so they stay out of the operator's log.
		"ANSIBLE_LOG_PATH="+os.DevNull, "ANSIBLE_VERBOSITY=0", "ANSIBLE_DEBUG=0",
		"ANSIBLE_NOCOLOR=1", "ANSIBLE_FORCE_COLOR=0", "ANSIBLE_DEPRECATION_WARNINGS=0", "PYTHONWARNINGS=ignore")
	if source.Script {
		// Ansible would go on to read a script that fails as an INI file, with its commands for hosts.
		c.Env = append(c.Env, "ANSIBLE_INVENTORY_ENABLED=script")
	}
	return c
}

// read decodes the next answer. After an error the process has ended.
func (s *Session) read(answer any) error {
	var said strings.Builder
	defer func() { s.Messages = append(s.Messages, messages(said.String())...) }()
	for s.answers.Scan() {
		text, isAnswer := strings.CutPrefix(s.answers.Text(), mark)
		if !isAnswer {
			said.WriteString(text + "\n")
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(answer) != nil {
			return s.kill(errors.New("its answer cannot be read"))
		}
		return nil
	}
	switch err := s.answers.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return s.kill(fmt.Errorf("its answer is larger than the limit of %d MiB", MaxBytes>>20))
	case err != nil:
		return s.kill(err)
	}
	if err := s.closed(); err != nil {
		return err
	}
	return errors.New("it ended without an answer")
}

func (s *Session) kill(reason error) error {
	_ = s.command.Process.Kill() // It may have ended already.
	s.Close()
	return reason
}

// Close lets Ansible end, and waits for that.
func (s *Session) Close() {
	_ = s.closed() // Every answer that is needed has been read.
}

// Check accepts every key, since they come from the Listing.
func (s *Session) Check(string) *secret.Failure { return nil }

// Get has Ansible decrypt or render the value whose Secret is key. An empty one is null, as it is unset for Ansible.
func (s *Session) Get(_ context.Context, key string) (*saltyaml.Node, *secret.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var answer Value
	if _, err := fmt.Fprintln(s.requests, key); err != nil || s.read(&answer) != nil {
		answer.Error = "Ansible has ended"
	}
	if text, _ := answer.Data.(string); strings.HasPrefix(text, "sdb://") {
		answer.Error = "it is an sdb:// address that is encrypted or looked up, and only one that is written out is followed"
	}
	if answer.Error != "" {
		if s.failures[answer.Error] == nil {
			s.failures[answer.Error] = &secret.Failure{Cause: answer.Error, Hint: RenderHint}
		}
		return nil, s.failures[answer.Error]
	}
	if answer.Data == "" {
		answer.Data = nil
	}
	return secret.FromJSON(answer.Data), nil
}

// RenderHint goes with the Error of a Value.
const RenderHint = "for Ansible's whole message, run: ansible HOST -i INVENTORY -m debug -a var=NAME; " +
	"the vault's password comes from ansible.cfg or ANSIBLE_VAULT_PASSWORD_FILE"
