package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/report"
)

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
		v.Groups.nest(name, g.Children)
		for _, listed := range g.Hosts {
			host, _ := ansibleText(listed)
			v.Groups.join(name, host)
			if hostVars[host] == nil {
				hostVars[host] = map[string]any{}
			}
		}
	}
	listed := listedHost{Inventory: v}
	for _, name := range slices.Sorted(maps.Keys(hostVars)) {
		if v.report.Full() || listed.values > saltyaml.MaxEntries {
			return
		}
		listed.name, listed.vars, listed.at, listed.references = name, hostVars[name], ansiblePlace(a.file, name), 0
		ansibleHost{v, name, listed.at, listed.option}.add()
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
