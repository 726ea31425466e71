package inventory

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/jinja"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// render expands a map or roster with the variables and settings that Salt gives it.
func (v *Inventory) render(path, text string) (rendered string, sourceLine func(int) int, ok bool) {
	global := option.Reader{Report: v.report, SDB: v.config.SDB}.In(v.config.Global)
	env := global.In(global.Mapping("jinja_env"))
	env.Only(global.Mapping("jinja_env"), "or unsupported jinja_env", "trim_blocks", "lstrip_blocks", "keep_trailing_newline")
	vars := map[string]any{
		"opts": v.options(), "pillar": jinja.Dict{}, "grains": jinja.Dict{},
		"saltenv": "base", "sls": "", "tplpath": path, "tplfile": filepath.Base(path), "tpldir": ".",
	}
	for _, name := range []string{"pillar", "grains"} {
		if n := v.config.Global.Get(name); n.IsMap() {
			vars[name] = v.variable(n)
		}
	}
	out, ok := v.run(v.flag, jinja.Template{
		Name: path, Source: text, Vars: vars,
		TrimBlocks:          env.Flag("trim_blocks", global.Flag("jinja_trim_blocks", false)),
		LstripBlocks:        env.Flag("lstrip_blocks", global.Flag("jinja_lstrip_blocks", false)),
		KeepTrailingNewline: env.Flag("keep_trailing_newline", false),
		AllowUndefined:      global.Flag("allow_undefined", false),
	})
	return out.Text, out.SourceLine, ok
}

// RenderScript expands a deploy script for one host. As in salt-cloud, an undefined name is empty there.
func (v *Inventory) RenderScript(path, text string, vm *saltyaml.Node, minion string) (string, bool) {
	vars := map[string]any{"vm": v.variable(vm), "minion": minion}
	if strings.Contains(text, "opts") {
		vars["opts"] = v.options()
	}
	out, ok := v.run("", jinja.Template{Name: path, Source: text, Vars: vars, AllowUndefined: true})
	return out.Text, ok
}

// run renders t. flag is the one that would read it from stdin, or empty.
func (v *Inventory) run(flag string, t jinja.Template) (jinja.Output, bool) {
	t.Environ = os.LookupEnv
	t.Read = func(name string) (string, error) { return v.readIncluded(filepath.Dir(t.Name), name) }
	out, err := jinja.Render(t)
	for _, unset := range out.Unset {
		v.report.Missing(placeOf(unset), unset.Message, "export it, or pass a default to environ.get, which may be ''")
	}
	if mistake, ok := errors.AsType[*jinja.Error](err); ok {
		hint := ""
		if mistake.Kind == jinja.StrayTag {
			hint = "this file is a Jinja template, comments included; put literal {{, {% or {# between {% raw %} and {% endraw %}"
		} else if mistake.Kind == jinja.Unsupported && flag != "" {
			path, _ := filepath.Abs(t.Name)
			hint = "to have Salt render it: salt-call --local --out=yaml slsutil.renderer " + shellescape.Quote(path) +
				" | tail -n +2 | saltstrap plan " + flag + " -"
		}
		v.report.Error(placeOf(mistake), mistake.Message, hint)
	}
	return out, err == nil
}

func placeOf(e *jinja.Error) saltyaml.Place {
	return saltyaml.Place{File: e.File, Line: e.Line, Column: e.Column}
}

// readIncluded looks first where Salt would, in the master's file_roots, and then next to the template.
// For ./ and ../ the order is the other way round.
func (v *Inventory) readIncluded(dir, name string) (string, error) {
	roots := append(v.config.FileRoots(), dir)
	if jinja.IsRelative(name) {
		roots = append([]string{dir}, roots...)
	}
	for _, root := range roots {
		path := source.Beside(root, name)
		if _, err := os.Stat(path); err == nil {
			return source.Read(path)
		}
	}
	return "", fmt.Errorf("%w in file_roots or next to the template", fs.ErrNotExist)
}

// options is the variable opts: the global settings over Salt's defaults, with the providers and profiles.
func (v *Inventory) options() jinja.Dict {
	if v.opts != nil {
		return v.opts
	}
	var providers, profiles jinja.Dict
	for _, d := range v.config.Declared {
		switch {
		case d.Broken != nil:
		case d.Provider != nil:
			provider := layer.Text(d.Provider.Name+":"+d.Provider.Driver, saltyaml.Place{})
			settings := layer.With(layer.With(d.Settings, "provider", provider), "profile", layer.Text(d.Name, saltyaml.Place{}))
			profiles = append(profiles, jinja.Pair{Key: d.Name, Value: v.variable(layer.Without(settings, "extends"))})
		case v.config.Providers[d.Name][0] == d:
			providers = append(providers, jinja.Pair{Key: d.Name, Value: v.drivers(v.config.Providers[d.Name])})
		}
	}
	v.opts, _ = v.variable(layer.Without(v.config.Global, "providers", "profiles")).(jinja.Dict)
	v.opts = append(v.defaults(), v.opts...)
	v.opts = append(v.opts, jinja.Pair{Key: "providers", Value: providers}, jinja.Pair{Key: "profiles", Value: profiles})
	return v.opts
}

// saltDefaults holds what opts has in Salt 3008 when no file sets anything. A test compares it with Salt.
//
//go:embed salt_defaults.json
var saltDefaults []byte

func (v *Inventory) defaults() jinja.Dict {
	const unknown = jinja.Refusal("Salt's default for this option depends on the machine or on root_dir; set it in the cloud file")
	root, _ := saltyaml.Parse(saltDefaults, func(int, int) saltyaml.Place { return saltyaml.Place{} })
	defaults, _ := v.variable(root).(jinja.Dict)
	if dir := v.config.Global.Get("root_dir"); dir.IsScalar() && dir.Text != "/" {
		for i, pair := range root.Pairs {
			if strings.HasPrefix(pair.Value.Text, "/") {
				defaults[i].Value = unknown
			}
		}
	}
	for _, name := range []string{"id", "user", "conf_file", "deploy_scripts_search_path", "ssh_config_file"} {
		defaults = append(defaults, jinja.Pair{Key: name, Value: unknown})
	}
	return defaults
}

func (v *Inventory) drivers(entries []*cloud.Definition) jinja.Dict {
	var drivers jinja.Dict
	for _, d := range entries {
		drivers = append(drivers, jinja.Pair{Key: d.Driver, Value: v.variable(layer.Without(d.Settings, "extends"))})
	}
	return drivers
}

// variable leaves out an sdb:// value that could not be had, so that using it is an error and not "None".
func (v *Inventory) variable(n *saltyaml.Node) any {
	switch {
	case n == nil:
		return nil
	case v.config.SDB.Pending(n):
		return jinja.Refusal("this value comes from Vault, gpg or a command, which are asked only for the settings of selected hosts; " +
			"write its sdb:// address instead")
	case n.Kind == saltyaml.Number:
		return n.KeepSpelling()
	case n.Kind == saltyaml.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = v.variable(item)
		}
		return items
	case n.Kind == saltyaml.Map:
		entries := make(jinja.Dict, 0, len(n.Pairs))
		for _, pair := range n.Pairs {
			if !pair.Value.IsNull() || v.config.SDB.Pending(pair.Value) || v.config.SDB.Usable(pair.Value, &report.Report{}) {
				entries = append(entries, jinja.Pair{Key: pair.Key.Text, Value: v.variable(pair.Value)})
			}
		}
		return entries
	default:
		return n.Value()
	}
}
