package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/ansible"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/secret"
)

// ansibleSource is a file, directory, script or plugin configuration for Ansible to read.
type ansibleSource struct {
	path   string
	script bool
}

func (a ansibleSource) addTo(ctx context.Context, v *Inventory) {
	at := saltyaml.Place{File: a.path}
	hint := "for Ansible's whole message, run: ansible-inventory --list -i " + a.path
	session, listing, err := ansible.Start(ctx, ansible.Source{Path: a.path, Script: a.script, Lenient: v.report.Lenient})
	switch {
	case errors.Is(err, exec.ErrNotFound):
		v.report.Error(at, "ansible-inventory is not installed, and this is neither CSV nor its JSON",
			"install ansible-core, or give the output of ansible-inventory --list from a machine that has it; name a sheet *.csv")
		return
	case session == nil:
		v.report.Error(at, "cannot start Ansible: "+err.Error(), "it takes ansible-core 2.14 or newer; or pipe in ansible-inventory --list")
		return
	case err != nil:
		v.report.Error(at, "Ansible failed: "+strings.Join(append(session.Messages, err.Error()), "; "), hint)
		return
	}
	v.sessions = append(v.sessions, session)
	for _, message := range session.Messages {
		v.report.Warn(at, "Ansible: "+message, hint)
	}
	for _, file := range listing.Unread {
		v.report.Warn(saltyaml.Place{File: file}, "not checked: it cannot be decrypted without the right vault password", "")
	}
	a.checkConfigFile(v, listing.ConfigFile)
	for name, g := range listing.Groups {
		v.Groups.nest(name, g.Children)
		for _, host := range g.Hosts {
			v.Groups.join(name, host)
		}
	}
	answers := ansibleAnswers{Inventory: v, session: session, configured: listing.Configured}
	for _, name := range slices.Sorted(maps.Keys(listing.Hosts)) {
		if v.report.Full() {
			return
		}
		answers.own, answers.at = listing.Hosts[name], ansiblePlace(a.path, name)
		if answers.values > saltyaml.MaxEntries {
			v.report.Error(answers.at, tooManyValues, "split the inventory")
			return
		}
		ansibleHost{v, name, answers.at, answers.option}.add()
	}
}

var tooManyValues = fmt.Sprintf("the hosts up to here have more than the limit of %d values", saltyaml.MaxEntries)

// checkConfigFile warns if the operator's playbooks are likely to run with an ansible.cfg that Ansible has not read here.
func (a ansibleSource) checkConfigFile(v *Inventory, inUse string) {
	if inUse != "" && inUse != "/etc/ansible/ansible.cfg" && filepath.Base(inUse) != ".ansible.cfg" {
		return
	}
	for _, dir := range []string{a.path, filepath.Dir(a.path), filepath.Join(filepath.Dir(a.path), "..")} {
		path := filepath.Join(dir, "ansible.cfg")
		if _, err := os.Stat(path); err == nil {
			v.report.Warn(saltyaml.Place{File: path}, "not read: Ansible looks for it in the current directory",
				"if it holds logins, run saltstrap there, or set ANSIBLE_CONFIG")
			return
		}
	}
}

// ansiblePlace has the host's name for a line, since Ansible does not say where a variable was written.
func ansiblePlace(file, host string) saltyaml.Place {
	return saltyaml.Place{File: file + " (" + report.Word(host) + ")"}
}

// ansibleAnswers finds options in what Ansible has answered, for one host after another.
type ansibleAnswers struct {
	*Inventory
	session         *ansible.Session
	configured, own map[string]*ansible.Value
	at              saltyaml.Place
	// values counts what has been converted for all hosts.
	values int
}

func (a *ansibleAnswers) option(name string) *saltyaml.Node {
	if value := a.own[name]; value != nil {
		return a.convert(value, value.Origin, a.at)
	}
	if value := a.configured[name]; value != nil {
		return a.convert(value, name, saltyaml.Place{File: value.Origin})
	}
	return nil
}

// convert gives null for a value that it reports. field is what Ansible calls the value.
func (a *ansibleAnswers) convert(value *ansible.Value, field string, at saltyaml.Place) *saltyaml.Node {
	a.values++
	n := &saltyaml.Node{Place: at, Text: "null", Field: field}
	switch {
	case value.Secret > 0:
		a.config.SDB.Defer(n, a.session, strconv.Itoa(value.Secret))
	case value.Error != "" && value.Missing:
		a.report.Missing(at, "cannot render "+field+": "+value.Error, ansible.RenderHint)
	case value.Error != "":
		a.report.Error(at, "cannot render "+field+": "+value.Error, ansible.RenderHint)
	case value.Items != nil:
		n.Kind, n.Text = saltyaml.List, ""
		for _, item := range value.Items {
			n.Items = append(n.Items, a.convert(item, field, at))
		}
	case value.Pairs != nil:
		n.Kind, n.Text = saltyaml.Map, ""
		for _, key := range slices.Sorted(maps.Keys(value.Pairs)) {
			part := a.convert(value.Pairs[key], field+"."+report.Word(key), at)
			n.Pairs = append(n.Pairs, saltyaml.Pair{Key: layer.Text(key, at), Value: part})
		}
	default:
		n = secret.FromJSON(value.Data)
		a.locateParts(n, field, at)
	}
	return n
}

// locateParts gives a rendered value its place, and spells true and false as Python does.
func (a *ansibleAnswers) locateParts(n *saltyaml.Node, field string, at saltyaml.Place) {
	n.Place, n.Field = at, field
	if n.Kind == saltyaml.Bool {
		n.Text = strings.ToUpper(n.Text[:1]) + n.Text[1:]
	}
	a.values += len(n.Items) + len(n.Pairs)
	for _, item := range n.Items {
		a.locateParts(item, field, at)
	}
	for _, pair := range n.Pairs {
		pair.Key.Place = at
		a.locateParts(pair.Value, field+"."+report.Word(pair.Key.Text), at)
	}
}
