package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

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
	out, ok := v.run(jinja.Template{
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
	out, ok := v.run(jinja.Template{Name: path, Source: text, Vars: vars, AllowUndefined: true})
	return out.Text, ok
}

func (v *Inventory) run(t jinja.Template) (jinja.Output, bool) {
	sources, unset := map[string]string{t.Name: t.Source}, map[string]bool{}
	t.Environ = func(name string) (string, bool) {
		value, found := os.LookupEnv(name)
		if !found {
			unset[name] = true
		}
		return value, found
	}
	t.Read = func(name string) (text string, err error) {
		sources[name], err = v.readIncluded(filepath.Dir(t.Name), name)
		return sources[name], err
	}
	out, err := jinja.Render(t)
	if len(unset) > 0 {
		for file, text := range sources {
			v.reportUnset(file, text, unset)
		}
	}
	if mistake, ok := errors.AsType[*jinja.Error](err); ok {
		v.report.Error(saltyaml.Place{File: mistake.File, Line: mistake.Line, Column: mistake.Column}, mistake.Message,
			"this file is a Jinja template, comments included; put literal {{, {% or {# between {% raw %} and {% endraw %}")
	} else if err != nil {
		v.report.Error(saltyaml.Place{File: t.Name}, err.Error(), "")
	}
	return out, err == nil
}

var withoutDefault = regexp.MustCompile(`environ\.get(?:['"]\s*\])?\(\s*(?:key\s*=\s*)?['"](\w+)['"]\s*\)`)

// reportUnset finds the calls that read an unset variable and give no default, since they would leave a password empty.
func (v *Inventory) reportUnset(file, text string, unset map[string]bool) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		for _, match := range withoutDefault.FindAllStringSubmatchIndex(line, -1) {
			if name := line[match[2]:match[3]]; unset[name] {
				v.report.Missing(saltyaml.Place{File: file, Line: number, Column: match[2] + 1}, "environment variable "+report.Quote(name)+" is not set",
					"export it, or pass a default to environ.get, which may be ''")
			}
		}
	}
}

// readIncluded looks first where Salt would, in the master's file_roots, and then next to the template.
func (v *Inventory) readIncluded(dir, name string) (string, error) {
	for _, root := range append(v.config.FileRoots(), dir) {
		path := source.Beside(root, name)
		if _, err := os.Stat(path); err == nil {
			return source.Read(path)
		}
	}
	return "", fmt.Errorf("%w in file_roots or next to the template", fs.ErrNotExist)
}

// options is the variable opts: the global settings, with the providers and profiles.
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
	v.opts = append(v.opts, jinja.Pair{Key: "providers", Value: providers}, jinja.Pair{Key: "profiles", Value: profiles})
	return v.opts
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
			if !pair.Value.IsNull() || v.config.SDB.Usable(pair.Value, &report.Report{}) {
				entries = append(entries, jinja.Pair{Key: pair.Key.Text, Value: v.variable(pair.Value)})
			}
		}
		return entries
	default:
		return n.Value()
	}
}
