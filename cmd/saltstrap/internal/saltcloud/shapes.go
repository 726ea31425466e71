package saltcloud

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"

	"saltstrap/mapfile"
	"saltstrap/provision"
)

const driver = "saltify"

// Tree is a result. Its leaves are as free in form as the grains that they may hold.
type Tree map[string]any

// put files a host's value under its provider, which is "alias" or "alias:saltify".
func (t Tree) put(provider, name string, value any) {
	alias, _, _ := strings.Cut(provider, ":")
	t.branch(cmp.Or(alias, driver)).branch(driver)[name] = value
}

func (t Tree) branch(key string) Tree {
	branch, ok := t[key].(Tree)
	if !ok {
		branch = Tree{}
		t[key] = branch
	}
	return branch
}

// YAML renders a result for --out yaml.
func YAML(result any) (string, error) {
	text, err := yaml.Dump(result, yaml.WithIndent(2))
	return string(text), err
}

// Deployed is the result of -m and -p.
func Deployed(outcome provision.Report, hosts []mapfile.Host) Tree {
	result, known := Tree{}, byID(hosts)
	for _, host := range outcome.Hosts {
		value := Tree{"Message": "Already running."}
		if host.Result == provision.Changed {
			value = Tree{"deployed": true}
		} else if host.Result != provision.Unchanged {
			value = notDone(host)
		}
		result[cmp.Or(known[host.ID].Name, host.ID)] = value
	}
	return result
}

// Destroyed is the result of -d. Like salt-cloud, it leaves out hosts that were already gone.
func Destroyed(outcome provision.Report, hosts []mapfile.Host) Tree {
	result, known := Tree{}, byID(hosts)
	for _, host := range outcome.Hosts {
		provider, name := known[host.ID].Provider, cmp.Or(known[host.ID].Name, host.ID)
		if host.Result == provision.Changed {
			result.put(provider, name, Tree{"Destroyed": name + " was destroyed."})
		} else if host.Result != provision.Unchanged {
			result.put(provider, name, notDone(host))
		}
	}
	return result
}

func notDone(host provision.HostReport) Tree {
	skipped := strings.Join(append([]string{"Skipped."}, host.Notes...), " ")
	switch {
	case host.Error != nil:
		return Tree{"Error": host.Error.Cause}
	case len(host.Left) > 0:
		return Tree{"Error": skipped}
	}
	return Tree{"Message": skipped}
}

// Providers is the result of --list-providers.
func Providers(fleet *mapfile.Fleet) Tree {
	result := Tree{}
	for alias, drivers := range fleet.Providers {
		for _, name := range drivers {
			result.branch(alias).branch(name)
		}
	}
	return result
}

// Profiles is the result of --list-profiles, for "all" or one provider's alias.
func Profiles(fleet *mapfile.Fleet, wanted string) (Tree, error) {
	wanted, _, _ = strings.Cut(wanted, ":")
	if wanted != "all" && fleet.Providers[wanted] == nil {
		return nil, refuse("--list-providers lists them", "there is no provider %q", wanted)
	}
	result := Tree{}
	for name, provider := range fleet.Profiles {
		if wanted == "all" || wanted == provider.Alias {
			result.branch(name).branch(provider.Alias)
		}
	}
	return result, nil
}

func byID(hosts []mapfile.Host) map[string]mapfile.Host {
	index := make(map[string]mapfile.Host, len(hosts))
	for _, host := range hosts {
		index[host.ID] = host
	}
	return index
}
