// Package saltconf works out the configuration that a Salt daemon would load
// from its main file, drop-ins and includes.
package saltconf

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
)

// maxIncludeDepth is far above real use, and ends an include cycle.
const maxIncludeDepth = 16

// Tree is a daemon's configuration files.
type Tree struct {
	// Main is the path of the main file, which need not exist.
	Main  string
	Files map[string]string
}

// With returns a copy in which one file has the given content.
func (t Tree) With(file, content string) Tree {
	files := map[string]string{}
	maps.Copy(files, t.Files)
	files[file] = content
	return Tree{Main: t.Main, Files: files}
}

// DropIns is the pattern that the daemon includes by default.
func (t Tree) DropIns() string { return t.Main + ".d/*.conf" }

// Resolve merges the files as Salt does. An error names the file at fault.
func (t Tree) Resolve() (Config, error) {
	r := resolver{tree: t, paths: slices.Sorted(maps.Keys(t.Files)), config: Config{Sources: map[string][]string{}}}
	settings, err := r.load(t.Main)
	if err != nil {
		return Config{}, err
	}
	dropIns, ok := settings["default_include"]
	if !ok {
		dropIns = t.DropIns()
	}
	for _, patterns := range []any{dropIns, settings["include"]} {
		included, err := r.include(patterns, t.Main, 1)
		if err != nil {
			return Config{}, err
		}
		maps.Copy(settings, included)
	}
	r.config.Settings = settings
	return r.config, nil
}

type resolver struct {
	tree   Tree
	paths  []string
	config Config
}

func (r *resolver) load(file string) (map[string]any, error) {
	settings, err := saltyaml.Decode([]byte(r.tree.Files[file]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for name := range settings {
		r.config.Sources[name] = append(r.config.Sources[name], file)
	}
	return settings, nil
}

// include merges the files that the patterns match with each other.
func (r *resolver) include(patterns any, from string, depth int) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range r.match(Strings(patterns), from) {
		if depth > maxIncludeDepth {
			return nil, fmt.Errorf("%s: includes are nested more than %d deep", from, maxIncludeDepth)
		}
		settings, err := r.load(file)
		if err != nil {
			return nil, err
		}
		nested, err := r.include(settings["include"], file, depth+1)
		if err != nil {
			return nil, err
		}
		maps.Copy(settings, nested)
		merge(merged, settings)
	}
	return merged, nil
}

func (r *resolver) match(patterns []string, from string) []string {
	var files []string
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = "/root/" + rest
		}
		if !path.IsAbs(pattern) {
			pattern = path.Join(path.Dir(from), pattern)
		}
		r.config.patterns = append(r.config.patterns, pattern)
		for _, file := range r.paths {
			if globs(pattern, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// globs matches as Python's glob does, which negates with ! and skips hidden files.
func globs(pattern, file string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), file)
	return matches && (path.Base(file)[0] != '.' || path.Base(pattern)[0] == '.')
}

// merge is how drop-ins combine: mappings merge, lists join without duplicates.
func merge(into, from map[string]any) {
	for name, value := range from {
		switch value := value.(type) {
		case map[string]any:
			if existing, ok := into[name].(map[string]any); ok {
				merge(existing, value)
				continue
			}
		case []any:
			if existing, ok := into[name].([]any); ok {
				into[name] = append(existing, slices.DeleteFunc(value, func(item any) bool {
					return slices.ContainsFunc(existing, func(other any) bool { return saltyaml.Equal(item, other) })
				})...)
				continue
			}
		}
		into[name] = value
	}
}
