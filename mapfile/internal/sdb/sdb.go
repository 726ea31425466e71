// Package sdb resolves sdb://PROFILE/KEY values and those of the gpg renderer. The env and yaml
// drivers answer at once. Vault, gpg and commands are pending until Fetch.
package sdb

import (
	"os"
	"strconv"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/secret"
	"saltstrap/mapfile/internal/source"
)

const scheme = "sdb://"

// Resolver replaces sdb:// values. One that fails becomes null, and is reported
// only when Usable is asked about it: other drivers' settings may need what we lack.
type Resolver struct {
	profiles map[string]*saltyaml.Node
	files    map[string]yamlData
	indexes  map[*saltyaml.Node]map[string]*saltyaml.Node
	origins  map[*saltyaml.Node]string
	failures map[*saltyaml.Node]*failure
	// addresses holds the nodes that were written as an address; origins also holds their parts.
	addresses map[*saltyaml.Node]string

	configDir    string
	pending      map[*saltyaml.Node]request
	allowPending bool
	// opened holds the stores that no profile describes.
	opened map[string]secret.Store
	// wanted is nil outside Fetch.
	wanted map[*saltyaml.Node]bool
}

type failure struct {
	message, hint string
	// missing marks what another machine may well have.
	missing bool
}

type yamlData struct {
	root    *saltyaml.Node
	failure *failure
}

// New takes the global settings, whose top-level keys are the sdb profiles.
func New(global *saltyaml.Node, configDir string) *Resolver {
	return &Resolver{
		profiles:  layer.Index(global),
		files:     map[string]yamlData{},
		indexes:   map[*saltyaml.Node]map[string]*saltyaml.Node{},
		origins:   map[*saltyaml.Node]string{},
		failures:  map[*saltyaml.Node]*failure{},
		addresses: map[*saltyaml.Node]string{},
		configDir: configDir,
		pending:   map[*saltyaml.Node]request{},
		opened:    map[string]secret.Store{},
	}
}

// Resolve replaces, in place, each sdb:// value at or below n.
func (r *Resolver) Resolve(n *saltyaml.Node) {
	switch {
	case n == nil || r.origins[n] != "":
	case n.Kind == saltyaml.String && strings.HasPrefix(n.Text, scheme):
		r.replace(n)
	default:
		for _, item := range n.Items {
			r.Resolve(item)
		}
		for _, pair := range n.Pairs {
			r.Resolve(pair.Value)
		}
	}
}

func (r *Resolver) replace(n *saltyaml.Node) {
	uri, at := n.Text, n.Place
	r.addresses[n] = uri
	name, key, _ := strings.Cut(strings.TrimPrefix(uri, scheme), "/")
	if driver := r.profiles[name].Get("driver"); key != "" && driver != nil && (driver.Text == "vault" || driver.Text == "command") {
		r.postpone(n, request{name, key}, uri)
		return
	}
	value, failed := r.lookup(name, key)
	if failed != nil {
		value, r.failures[n] = &saltyaml.Node{}, failed
	}
	*n = *value
	n.Place = at
	r.mark(n, uri)
	if r.Pending(value) { // An encrypted value, which an earlier address has reached as part of a mapping.
		r.pending[n] = r.pending[value]
	}
	if gpg := r.profiles[name].Get("gpg"); gpg != nil && gpg.Value() == true {
		r.Decrypt(n)
	}
}

func (r *Resolver) mark(n *saltyaml.Node, uri string) {
	if r.origins[n] != "" {
		return
	}
	r.origins[n] = uri
	for _, item := range n.Items {
		r.mark(item, uri)
	}
	for _, pair := range n.Pairs {
		r.mark(pair.Value, uri)
	}
}

// Address gives the sdb:// address that was written in the place of n, or "".
func (r *Resolver) Address(n *saltyaml.Node) string { return r.addresses[n] }

// Origin gives the sdb:// address that n or what holds it came from, a note that it was encrypted, or "".
func (r *Resolver) Origin(n *saltyaml.Node) string { return r.origins[n] }

// Usable reports false, and tells why, if n stands for a value that could not be had.
// It is false without a word for one that may be fetched later.
func (r *Resolver) Usable(n *saltyaml.Node, to *report.Report) bool {
	if n == nil {
		return true
	}
	failed := r.failures[n]
	switch {
	case r.Pending(n):
		r.want(n, to)
	case failed == nil:
		return true
	case failed.missing:
		to.Missing(n.Place, failed.message, failed.hint)
	default:
		to.Error(n.Place, failed.message, failed.hint)
	}
	return false
}

func (r *Resolver) lookup(name, key string) (*saltyaml.Node, *failure) {
	driver := r.profiles[name].Get("driver")
	switch {
	case key == "":
		return nil, &failure{message: "an sdb:// value has no key", hint: "write sdb://PROFILE/KEY"}
	case driver.IsNull():
		return nil, &failure{
			message: "sdb profile " + report.Quote(name) + " is not defined",
			hint:    "define it in the cloud file; for environment variables: " + name + ": {driver: env}",
		}
	case driver.Text == "env":
		if value, ok := os.LookupEnv(key); ok {
			return layer.Text(value, saltyaml.Place{}), nil
		}
		return nil, &failure{
			message: "environment variable " + report.Quote(key) + " is not set",
			hint:    "export it; under sudo, use sudo --preserve-env",
			missing: true,
		}
	case driver.Text == "yaml":
		return r.fromYAML(name, key)
	default:
		return nil, &failure{
			message: "sdb driver " + report.Quote(driver.Text) + " is not supported",
			hint:    "the drivers are env, yaml, vault, and command for any other program",
		}
	}
}

func (r *Resolver) fromYAML(name, key string) (*saltyaml.Node, *failure) {
	data, ok := r.files[name]
	if !ok {
		data = readYAML(r.profiles[name])
		r.files[name] = data
	}
	if data.failure != nil {
		return nil, data.failure
	}
	n := data.root
	for part := range strings.SplitSeq(key, ":") {
		if n = r.child(n, part); n == nil {
			return nil, &failure{message: "the files of sdb profile " + report.Quote(name) + " have no key " + report.Quote(key),
				missing: true}
		}
	}
	return n, nil
}

func (r *Resolver) child(n *saltyaml.Node, key string) *saltyaml.Node {
	if n == nil {
		return nil
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
		return n.Items[i]
	}
	if r.indexes[n] == nil {
		r.indexes[n] = layer.Index(n)
		// Like Salt, look into the mappings of a list; the first that has the key wins.
		for _, item := range n.Items {
			for _, pair := range item.Pairs {
				if r.indexes[n][pair.Key.Text] == nil {
					r.indexes[n][pair.Key.Text] = pair.Value
				}
			}
		}
	}
	return r.indexes[n][key]
}

func readYAML(profile *saltyaml.Node) yamlData {
	merge, options := layer.Deep, profile.Get("merge")
	if lists := options.Get("merge_lists"); lists != nil && lists.Value() == true {
		merge = layer.Join
	}
	if strategy := options.Get("strategy"); strategy != nil && strategy.Text != "smart" && strategy.Text != "recurse" {
		return yamlData{failure: &failure{message: "sdb merge strategy " + report.Quote(strategy.Text) + " is not supported",
			hint: "use smart or recurse"}}
	}
	var root *saltyaml.Node
	for _, file := range layer.Items(profile.Get("files")) {
		text, err := source.Read(source.Home(file.Text))
		if err != nil {
			return yamlData{failure: &failure{message: "cannot read sdb file " + file.Text + ": " + source.Cause(err), missing: true}}
		}
		var mistakes report.Report
		root = merge(root, source.Parse(&mistakes, file.Text, text, nil))
		if mistakes.Failed() {
			first := mistakes.Errors()[0]
			return yamlData{failure: &failure{message: "sdb file " + report.Where(first.Place) + ": " + first.Message, hint: first.Hint}}
		}
	}
	return yamlData{root: root}
}
