// Package mapfile turns salt-cloud's files, a salt-ssh roster, Ansible inventories and CSV files
// into resolved hosts. Load connects to nothing but Vault, though the programs that it runs may.
package mapfile

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/hashicorp/go-multierror"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/inventory"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// Options name the files to read, and the flags that bear on them.
type Options struct {
	// ConfigDir is empty for $SALT_CONFIG_DIR or /etc/salt, which need not exist.
	ConfigDir   string
	Map, Roster string
	// Inventories holds CSV files, the JSON of ansible-inventory --list, and sources for that program.
	Inventories []string
	// Columns says what the columns of a CSV file are. Each is HEADING=SETTING, or NUMBER=SETTING. An empty setting leaves it out.
	Columns []string
	// Stdin is read for the one path that is "-".
	Stdin io.Reader
	// Profile and ProfileHosts stand in for a map, as in salt-cloud -p.
	Profile      string
	ProfileHosts []string
	// Masters, SaltVersion and HealthCheck beat the files.
	Masters     []string
	SaltVersion string
	HealthCheck string
	// ScriptArgs loses to the script_args of a provider, profile or map.
	ScriptArgs string
	// Lenient makes a missing key file or an unset variable a warning, and asks Vault, gpg and commands for nothing.
	Lenient bool
	// SecretsFor picks the hosts whose values are fetched from Vault, gpg and commands; nil means all.
	// The hosts that they require are added. The others have their ids, masters and requires,
	// but lack their secrets, and must not be worked on.
	SecretsFor func(*Fleet) []Host
	// MastersOnly does without the files and variables that only a login to a host, or its enrolment, needs.
	MastersOnly bool
	// MayBeEmpty allows a file without hosts.
	MayBeEmpty bool
}

// sources is what the hosts are resolved from. A Fleet keeps it for Explain.
type sources struct {
	options   Options
	config    *cloud.Config
	inventory *inventory.Inventory
	// global holds the settings of the master's file, the cloud file and the flags.
	global *saltyaml.Node
	// entries is sorted by id.
	entries []sourceEntry
}

type sourceEntry struct {
	id string
	inventory.Entry
}

// Load reads and checks the files. With no other source of hosts it reads the map
// that the cloud file names, and failing that gives a Fleet without hosts.
// The error is a *multierror.Error of Problem values, and holds every mistake found.
func Load(options Options) (*Fleet, error) { return LoadContext(context.Background(), options) }

// LoadContext is Load, and ends the programs that it runs when ctx ends.
func LoadContext(ctx context.Context, options Options) (*Fleet, error) {
	r := &report.Report{Lenient: options.Lenient}
	s := &sources{options: checkFlags(options, r), config: cloud.Load(options.ConfigDir, r)}
	s.global = globalSettings(s.config, options.ScriptArgs)
	s.readHosts(ctx, r)
	defer s.inventory.Close()

	s.config.SDB.AllowPending()
	first := newResolver(s, r)
	fleet := first.fleet()
	var secrets []string
	if s.config.SDB.AnyPending() && !options.Lenient && !r.Failed() {
		fleet, secrets = first.withSecrets(ctx, fleet)
	}
	if r.Failed() {
		all := &multierror.Error{ErrorFormat: onePerLine}
		for _, problem := range problems(r.Errors(), secrets) {
			all.Errors = append(all.Errors, problem)
		}
		return nil, all
	}
	fleet.Warnings = problems(r.Warnings(), secrets)
	for _, secret := range secrets {
		fleet.Secrets = append(fleet.Secrets, model.Secret(secret))
	}
	return fleet, nil
}

func flagPlace(flag string) saltyaml.Place { return saltyaml.Place{File: flag} }

func checkFlags(options Options, r *report.Report) Options {
	if options.SaltVersion != "" {
		var ok bool
		if options.SaltVersion, ok = saltVersion(options.SaltVersion); !ok {
			r.Error(flagPlace("--salt-version"), "neither a major nor a release", versionHint)
		}
	}
	if _, problem := saltCall(options.HealthCheck); problem != nil {
		r.Error(flagPlace("--health-check"), problem.Message, problem.Hint)
	}
	for _, master := range options.Masters {
		if _, _, err := address.Master(master); err != nil {
			r.Error(flagPlace("--master"), "the address "+err.Error(), "repeat the flag for several masters")
		}
	}
	switch {
	case options.Profile != "" && options.Map != "":
		r.Error(flagPlace("-p"), "a profile and a map cannot be used together", "")
	case (options.Profile == "") != (len(options.ProfileHosts) == 0):
		r.Error(flagPlace("-p"), "a profile and the names of its hosts go together", "write -p PROFILE NAME...")
	}
	return options
}

// globalSettings leaves out of the master's file what salt-cloud would never take from it.
func globalSettings(config *cloud.Config, scriptArgs string) *saltyaml.Node {
	master := layer.Without(config.Master, "keysize", "script", "start_action", "deploy", "password", "ssh_password",
		"key_filename", "ssh_keyfile", "ssh_options", "gateway", "pub_key", "priv_key", "use_fqdn", "domain", "requires")
	global := layer.Filter(layer.Shallow(master, config.Cloud), option.Known)
	if scriptArgs != "" {
		global = layer.With(global, "script_args", layer.Text(scriptArgs, flagPlace("--script-args")))
	}
	return global
}

func (s *sources) readHosts(ctx context.Context, r *report.Report) {
	o := s.options
	if preset := s.config.Cloud.Get("map"); preset.IsScalar() && o.Map+o.Roster+o.Profile == "" && len(o.Inventories) == 0 {
		if o.Map = preset.Text; !strings.HasPrefix(preset.Text, "salt://") {
			o.Map = source.Beside(s.config.Dir, preset.Text)
		}
	}
	var all []inventory.Source
	if o.Map != "" {
		all = append(all, inventory.Map(o.Map))
	}
	if o.Roster != "" {
		all = append(all, inventory.Roster(o.Roster))
	}
	for _, path := range o.Inventories {
		all = append(all, inventory.External(path))
	}
	if o.Profile != "" {
		all = append(all, inventory.Profile{Name: layer.Text(o.Profile, flagPlace("-p")), Hosts: o.ProfileHosts})
	}
	s.inventory = inventory.Read(ctx, s.config, r, o.Stdin, inventory.ParseColumns(o.Columns, r), all)
	file := cmp.Or(append([]string{o.Map, o.Roster}, o.Inventories...)...)
	if file != "" && len(s.inventory.Entries) == 0 && !o.MayBeEmpty && !r.Failed() {
		hint := "a map lists hosts below a profile or group, and a roster gives each host its fields"
		if o.Map+o.Roster == "" {
			hint = "only hosts that are reached by SSH count; a map is read with -m, and a roster with --roster"
		}
		r.Error(saltyaml.Place{File: inventory.ShownPath(file)}, "no hosts are defined", hint)
	}
}

func problems(notes []report.Note, secrets []string) []Problem {
	hide := text.NewMasker(secrets...)
	var list []Problem
	for _, note := range notes {
		list = append(list, Problem{File: note.File, Line: note.Line, Column: note.Column, Message: hide(note.Message),
			Hint: hide(note.Hint)})
	}
	return list
}

func onePerLine(all []error) string {
	lines := make([]string, len(all))
	for i, err := range all {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "\n")
}
