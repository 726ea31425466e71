// Package cloud reads a salt-cloud configuration directory: global settings, providers and profiles.
package cloud

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/sdb"
	"saltstrap/mapfile/internal/source"
)

// DefaultDir is where Salt keeps its configuration.
const DefaultDir = "/etc/salt"

// Config is a configuration directory, with drop-ins, includes, extends and sdb:// applied.
type Config struct {
	Dir string
	// Master and Cloud are those two files, and Global is one over the other. Each may be nil.
	Master, Cloud, Global *saltyaml.Node
	// Providers lists the entries of each alias, in file order.
	Providers map[string][]*Definition
	Profiles  map[string]*Definition
	// Declared holds every provider and profile in file order.
	Declared []*Definition
	SDB      *sdb.Resolver
	// Incomplete is set when a file could not be parsed, so that a name may seem unknown.
	Incomplete bool

	report *report.Report
	// implicit is set when nobody asked for this directory, so that it may be missing or closed to us.
	implicit bool
}

// Load reads dir, or else $SALT_CONFIG_DIR, or else the default. Every file is optional.
func Load(dir string, r *report.Report) *Config {
	c := &Config{Dir: source.Home(cmp.Or(dir, os.Getenv("SALT_CONFIG_DIR"), DefaultDir)), report: r}
	c.implicit = filepath.Clean(c.Dir) == DefaultDir
	if info, err := os.Stat(c.Dir); !c.implicit && (err != nil || !info.IsDir()) {
		r.Error(saltyaml.Place{File: c.Dir}, "the configuration directory does not exist, or is a file",
			"-c takes the directory that holds cloud.providers.d and cloud.profiles.d")
		c.SDB, c.Incomplete = sdb.New(nil, c.Dir), true
		return c
	}
	c.Cloud = c.file(c.path("", "SALT_CLOUD_CONFIG", "cloud"), "cloud.conf.d", c.implicit)
	// The master's file is often closed to the operator, and holds little that we need.
	c.Master = c.file(c.path("master_config", "", "master"), "master.d", true)
	c.Global = layer.Shallow(c.Master, c.Cloud)
	c.SDB = sdb.New(c.Global, c.Dir)
	c.SDB.Resolve(c.Global)

	providers := c.file(c.path("providers_config", "SALT_CLOUD_PROVIDERS_CONFIG", "cloud.providers"), "cloud.providers.d", c.implicit)
	if legacy := c.Cloud.Get("providers"); legacy.IsMap() {
		if providers != nil && len(providers.Pairs) > 0 {
			r.Error(legacy.Place, "providers are defined both here and in provider files", "move these to cloud.providers.d")
		}
		providers = layer.Shallow(legacy, providers)
	}
	profiles := c.file(c.path("profiles_config", "SALT_CLOUDVM_CONFIG", "cloud.profiles"), "cloud.profiles.d", c.implicit)
	c.SDB.Resolve(providers)
	c.SDB.Resolve(profiles)
	c.Incomplete = r.Failed()
	c.defineProviders(providers)
	c.defineProfiles(profiles)
	return c
}

func (c *Config) path(option, variable, name string) string {
	if n := c.Cloud.Get(option); option != "" && n.IsScalar() {
		return source.Beside(c.Dir, n.Text)
	}
	if path := os.Getenv(variable); path != "" && (c.implicit || name == "cloud") {
		return path
	}
	return filepath.Join(c.Dir, name)
}

// file reads a main file. Its drop-ins, and then its includes, replace whole top-level keys.
func (c *Config) file(path, dropIns string, mayBeClosed bool) *saltyaml.Node {
	f := files{report: c.report, seen: source.Seen{}, mayBeClosed: mayBeClosed}
	dir := filepath.Dir(path)
	main := f.read(path)
	var extra []*saltyaml.Node
	if pattern := main.Get("default_include"); pattern.IsScalar() {
		extra = f.matching(dir, pattern.Text)
	} else {
		if _, err := os.ReadDir(filepath.Join(dir, dropIns)); errors.Is(err, fs.ErrPermission) {
			f.unreadable(filepath.Join(dir, dropIns), err)
		}
		extra = f.matching(dir, dropIns+"/*.conf")
	}
	merged := layer.Shallow(layer.Shallow(main, layer.JoinAll(extra)), f.includes(dir, main))
	return layer.Without(merged, "include", "default_include", "conf_file")
}

// files reads one main file and all that belongs to it.
type files struct {
	report      *report.Report
	seen        source.Seen
	mayBeClosed bool
}

func (f files) read(path string) *saltyaml.Node {
	if !f.seen.First(path) {
		return nil
	}
	text, err := source.Read(path)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			f.unreadable(path, err)
		}
		return nil
	}
	return source.Parse(f.report, path, text, nil)
}

func (f files) unreadable(path string, err error) {
	at := saltyaml.Place{File: path}
	if f.mayBeClosed && errors.Is(err, fs.ErrPermission) {
		f.report.Warn(at, "not read: permission denied", "if it holds settings for these hosts, run as a user who can read it")
	} else if info, statErr := os.Stat(path); statErr != nil || !info.IsDir() || errors.Is(err, fs.ErrPermission) {
		f.report.Error(at, "cannot be read: "+source.Cause(err), "")
	}
}

func (f files) matching(dir, pattern string) []*saltyaml.Node {
	var found []*saltyaml.Node
	for _, path := range source.Glob(dir, pattern) {
		root := f.read(path)
		found = append(found, layer.Shallow(root, f.includes(filepath.Dir(path), root)))
	}
	return found
}

func (f files) includes(dir string, root *saltyaml.Node) *saltyaml.Node {
	var found []*saltyaml.Node
	for _, pattern := range layer.Items(root.Get("include")) {
		if !pattern.IsScalar() {
			f.report.Error(pattern.Place, "include must be a path or a list of paths", "")
			continue
		}
		matches := f.matching(dir, pattern.Text)
		if len(matches) == 0 {
			f.report.Warn(pattern.Place, "include matches no file", "paths are relative to this file")
		}
		found = append(found, matches...)
	}
	return layer.JoinAll(found)
}

// FileRoots lists the directories that the master serves as salt://.
func (c *Config) FileRoots() []string {
	roots := c.Global.Get("file_roots")
	if roots == nil {
		return []string{"/srv/salt", "/srv/spm/salt"}
	}
	var dirs []string
	for _, root := range layer.Items(roots.Get("base")) {
		dirs = append(dirs, source.Glob(c.Dir, root.Text)...)
	}
	return dirs
}
