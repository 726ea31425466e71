// Package inventory renders maps and rosters, and lists the hosts in them.
package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/jinja"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/source"
)

// MaxHosts is the most that one run reads.
const MaxHosts = 500_000

// Entry is one host as it was written.
type Entry struct {
	// Group is the profile or group that the host stands under. It is nil in a roster.
	Group *saltyaml.Node
	Name  *saltyaml.Node
	// Settings is a mapping or nil. A roster's fields have been given their salt-cloud names.
	Settings *saltyaml.Node
}

// Inventory gathers the hosts of one run.
type Inventory struct {
	Entries []Entry
	// Shared holds the top-level saltstrap blocks of maps.
	Shared []*saltyaml.Node

	config *cloud.Config
	report *report.Report
	seen   source.Seen
	opts   jinja.Dict
	count  int
}

// New starts an empty inventory.
func New(config *cloud.Config, r *report.Report) *Inventory {
	return &Inventory{config: config, report: r, seen: source.Seen{}}
}

// Add appends a host.
func (v *Inventory) Add(group, name, settings *saltyaml.Node) {
	switch v.count++; {
	case v.count <= MaxHosts:
		v.Entries = append(v.Entries, Entry{group, name, v.config.DropEmptyBlocks(settings)})
	case v.Entries != nil:
		v.report.Error(name.Place, fmt.Sprintf("there are more hosts than the limit of %d", MaxHosts), "split the map")
		v.Entries = nil // The refusal need not wait for half a million hosts to be checked.
	}
}

// read renders and parses one map or roster. It gives nil if the file is empty, broken or already read.
func (v *Inventory) read(path string) *saltyaml.Node {
	path = v.locate(source.Home(path))
	if !v.seen.First(path) {
		return nil
	}
	text, err := source.Read(path)
	if err != nil {
		v.report.Error(saltyaml.Place{File: path}, "cannot be read: "+source.Cause(err), "")
		return nil
	}
	text, templated, ok := v.pipeline(path, text)
	if !ok {
		return nil
	}
	var sourceLine func(int) int
	if templated && IsTemplate(text) {
		if text, sourceLine, ok = v.render(path, text); !ok {
			return nil
		}
	}
	root := source.Parse(v.report, path, text, sourceLine)
	v.config.SDB.Resolve(root)
	return root
}

func (v *Inventory) locate(path string) string {
	if name, ok := strings.CutPrefix(path, "salt://"); ok {
		for _, root := range v.config.FileRoots() {
			if _, err := os.Stat(filepath.Join(root, name)); err == nil {
				return filepath.Join(root, name)
			}
		}
	}
	return path
}

// IsTemplate reports whether Jinja would do anything to text.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

var oldPipeline = regexp.MustCompile(`^(yaml|json)_(jinja|mako|wempy)$`)

// pipeline reads the #! line or the renderer setting, and reports whether it includes Jinja.
func (v *Inventory) pipeline(path, text string) (body string, templated, ok bool) {
	renderers := layer.Text("jinja|yaml", saltyaml.Place{})
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		renderers, text = layer.Text(first[2:], saltyaml.Place{File: path, Line: 1, Column: 1}), "\n"+rest
	} else if setting := v.config.Global.Get("renderer"); setting.IsScalar() {
		renderers = setting
	}
	for name := range strings.SplitSeq(oldPipeline.ReplaceAllString(strings.TrimSpace(renderers.Text), "$2|$1"), "|") {
		switch name = strings.TrimSpace(name); {
		case name == "jinja":
			templated = true
		case name == "yaml" || name == "json":
		case name == "gpg" && !strings.Contains(text, "-----BEGIN PGP MESSAGE-----"):
		default:
			v.report.Error(renderers.Place, "the renderer "+report.Quote(name)+" is not supported", "maps and rosters may use jinja, yaml and json; take secrets from sdb://")
			return "", false, false
		}
	}
	return text, templated, true
}
