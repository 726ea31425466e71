package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// ansibleSource is a file, directory, script or plugin configuration for ansible-inventory to read.
type ansibleSource struct {
	path   string
	script bool
}

func (a ansibleSource) addTo(ctx context.Context, v *Inventory) {
	at := saltyaml.Place{File: a.path}
	command := exec.CommandContext(ctx, "ansible-inventory", "--list", "--inventory="+a.path)
	// By default Ansible only warns of a source that it cannot read, and lists the rest.
	command.Env = append(os.Environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1",
		"ANSIBLE_INVENTORY_EXPORT=0", "ANSIBLE_NOCOLOR=1", "ANSIBLE_FORCE_COLOR=0", "ANSIBLE_VERBOSITY=0", "ANSIBLE_DEBUG=0")
	if a.script {
		// Ansible would go on to read a script that fails as an INI file, with its commands for hosts.
		command.Env = append(command.Env, "ANSIBLE_INVENTORY_ENABLED=script")
	}
	var said strings.Builder
	command.Stderr, command.WaitDelay = &said, time.Second
	text, err := output(command)
	hint := "for Ansible's whole message, run: ansible-inventory --list -i " + a.path
	switch messages := ansibleMessages(said.String()); {
	case errors.Is(err, exec.ErrNotFound):
		v.report.Error(at, "ansible-inventory is not installed, and this is neither CSV nor its JSON",
			"install ansible-core, or give the output of ansible-inventory --list from a machine that has it; name a sheet *.csv")
	case err != nil:
		v.report.Error(at, "ansible-inventory failed: "+strings.Join(append(messages, err.Error()), "; "), hint)
	default:
		for _, message := range messages {
			v.report.Warn(at, "ansible-inventory: "+message, hint)
		}
		ansibleList{a.path, text}.addTo(ctx, v)
	}
}

func output(command *exec.Cmd) (string, error) {
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return "", err
	}
	text, err := source.ReadFrom(stdout, maxExternalBytes)
	if err != nil {
		_ = command.Process.Kill() // Wait reports what matters.
	}
	if ended := command.Wait(); err == nil {
		err = ended
	}
	return text, err
}

var (
	messageStart = regexp.MustCompile(`(?m)^(?:\[[A-Z ]+\]:|ERROR!)[ *]*`)
	// quotedInput matches from where Ansible repeats the inventory's text, which may hold a password.
	quotedInput = regexp.MustCompile(`(?s)(?:\n\n|The\soffending\sline|,?\sgot:\s|\s'[^'\s]*\s[^']*=|\s'[^'\s]*=|\sentry:?\s').*`)
	errorPlace  = regexp.MustCompile(`(?:error\sappears\sto\sbe\sin|Origin:)\s(\S+(?:\sline\s\d+)?)`)
)

// ansibleMessages gives the cause and the place of each message on Ansible's stderr.
func ansibleMessages(stderr string) []string {
	var messages []string
	for _, text := range messageStart.Split(stderr, -1) {
		message := quotedInput.ReplaceAllString(text, "")
		if place := errorPlace.FindStringSubmatch(text); place != nil && !strings.Contains(message, place[0]) {
			message += " in " + place[1]
		}
		if message = strings.Join(strings.Fields(message), " "); message != "" {
			messages = append(messages, message)
		}
	}
	return messages
}

// ansibleList is the output of ansible-inventory --list.
type ansibleList struct{ file, text string }

type ansibleGroup struct {
	// A host's name is text, or text that is marked as no template.
	Hosts    []any
	Children []string
	Vars     map[string]any
}

func (a ansibleList) addTo(_ context.Context, v *Inventory) {
	const hint = "give the output of ansible-inventory --list, without --export, or name the inventory itself"
	at := saltyaml.Place{File: a.file}
	hostVars, groups, err := a.decode()
	if err != nil {
		v.report.Error(at, "not the JSON of ansible-inventory --list: "+err.Error(), hint)
		return
	}
	for name, g := range groups {
		if len(g.Vars) > 0 {
			v.report.Error(at, "the variables of group "+report.Quote(name)+" have not been merged into its hosts", hint)
		}
		members := v.Groups.named(name)
		members.children = append(members.children, g.Children...)
		for _, child := range g.Children {
			v.Groups.named(child)
		}
		for _, listed := range g.Hosts {
			host, _ := ansibleText(listed)
			members.hosts = append(members.hosts, host)
			if hostVars[host] == nil {
				hostVars[host] = map[string]any{}
			}
		}
	}
	host := ansibleHost{Inventory: v}
	for _, name := range slices.Sorted(maps.Keys(hostVars)) {
		if v.report.Full() || host.values > saltyaml.MaxEntries {
			return
		}
		// Ansible does not say where a variable was written, so the host's name stands in for a line.
		host.name, host.vars, host.at = name, hostVars[name], saltyaml.Place{File: a.file + " (" + report.Word(name) + ")"}
		host.add()
	}
}

// decode gives errors that do not repeat the text.
func (a ansibleList) decode() (hostVars map[string]map[string]any, groups map[string]*ansibleGroup, err error) {
	decoder := json.NewDecoder(strings.NewReader(a.text))
	decoder.UseNumber()
	var meta struct{ HostVars map[string]map[string]any }
	groups = map[string]*ansibleGroup{}
	if !strings.HasPrefix(strings.TrimSpace(a.text), "{") {
		return nil, nil, errors.New("it does not start with {")
	}
	_, err = decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		if key, err = decoder.Token(); key == "_meta" {
			err = decoder.Decode(&meta)
		} else if name, ok := key.(string); ok {
			groups[name] = &ansibleGroup{}
			err = decoder.Decode(groups[name])
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	_, wrongShape := errors.AsType[*json.UnmarshalTypeError](err)
	line := 1 + strings.Count(a.text[:decoder.InputOffset()], "\n")
	switch {
	case wrongShape:
		return nil, nil, fmt.Errorf("the entry that ends on line %d has another shape", line)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, nil, errors.New("it is cut short")
	case err != nil || strings.TrimSpace(a.text[decoder.InputOffset():]) != "":
		// A decoder's offset leaves out what it has read as tokens.
		if mistake, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(a.text), &struct{}{})); ok {
			line = 1 + strings.Count(a.text[:max(mistake.Offset-1, 0)], "\n")
		}
		return nil, nil, fmt.Errorf("line %d is not valid JSON", line)
	case meta.HostVars == nil:
		return nil, nil, errors.New("it has no _meta.hostvars")
	}
	return meta.HostVars, groups, nil
}

// ansibleText unwraps text. What Ansible calls unsafe is never a template.
func ansibleText(value any) (text string, literal bool) {
	if wrapped, ok := value.(map[string]any); ok {
		text, literal = wrapped["__ansible_unsafe"].(string)
		return text, literal
	}
	text, _ = value.(string)
	return text, false
}
