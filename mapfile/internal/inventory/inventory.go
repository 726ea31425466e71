// Package inventory lists the hosts of maps, rosters, Ansible inventories and CSV files.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/ansible"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/jinja"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/secret"
	"saltstrap/mapfile/internal/source"
)

// MaxHosts is the most that one run reads.
const MaxHosts = 500_000

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Source is anything that lists hosts: a Map, a Roster, a Profile or an External inventory.
type Source interface {
	// addTo adds the hosts, and reports every mistake that it finds.
	addTo(ctx context.Context, v *Inventory)
}

// Entry is one host as it was written.
type Entry struct {
	*Listing
	// Group is the profile or group that the host stands under, or nil.
	Group *saltyaml.Node
	Name  *saltyaml.Node
	// Settings is a mapping or nil. Its keys are salt-cloud's, whatever the source calls them.
	Settings *saltyaml.Node
}

// Listing is what the hosts of one file have in common.
type Listing struct {
	// Profile is the name in the salt-cloud grain of a host without a group.
	Profile string
	// NamesProfiles is set where a group must be a profile, even if none is defined.
	NamesProfiles bool
	// OperatorLogsIn is set where a host without a user gets the one that ssh would choose, and not root.
	OperatorLogsIn bool
	// Block is the top-level saltstrap block, over those of the maps that include this one.
	Block *saltyaml.Node
}

// Inventory gathers the hosts of one run.
type Inventory struct {
	Entries []Entry
	Groups  Groups
	// Blocks holds the top-level saltstrap blocks of maps and rosters.
	Blocks []*saltyaml.Node
	// Skipped holds the names of hosts that are listed, but are not ours to reach.
	Skipped []string

	config   *cloud.Config
	report   *report.Report
	stdin    io.Reader
	seen     source.Seen
	profiles map[string]*saltyaml.Node
	opts     jinja.Dict
	count    int
	given    Columns
	sessions []*ansible.Session
	// flag names the kind of file that is being read.
	flag string
}

// Read gathers the hosts of sources. stdin may be nil. The caller must Close the result.
func Read(ctx context.Context, config *cloud.Config, r *report.Report, stdin io.Reader, columns Columns, sources []Source) *Inventory {
	v := &Inventory{
		Groups: Groups{}, config: config, report: r, stdin: stdin, given: columns,
		seen: source.Seen{}, profiles: map[string]*saltyaml.Node{},
	}
	for _, s := range sources {
		v.flag = "-m"
		if _, ok := s.(Roster); ok {
			v.flag = "--roster"
		}
		s.addTo(ctx, v)
	}
	columns.checkUsed(r)
	return v
}

// Close ends the programs that are kept running to give secrets.
func (v *Inventory) Close() {
	for _, session := range v.sessions {
		session.Close()
	}
}

// Profile stands in for a map, as in salt-cloud -p.
type Profile struct {
	Name  *saltyaml.Node
	Hosts []string
}

func (p Profile) addTo(_ context.Context, v *Inventory) {
	listing := &Listing{NamesProfiles: true}
	for _, host := range p.Hosts {
		v.add(Entry{listing, p.Name, layer.Text(host, p.Name.Place), nil})
	}
}

// Skip notes that an entry is not ours, under its name and any id that it sets.
func (v *Inventory) Skip(entry Entry) {
	for _, name := range []*saltyaml.Node{entry.Name, entry.Settings.Get("name"), entry.Settings.Get("minion").Get("id")} {
		if name.IsScalar() {
			v.Skipped = append(v.Skipped, name.Text)
		}
	}
}

func (v *Inventory) add(entry Entry) {
	switch v.count++; {
	case v.count <= MaxHosts:
		entry.Settings = v.config.DropEmptyBlocks(entry.Settings)
		v.Entries = append(v.Entries, entry)
		if entry.Group != nil {
			v.Groups.join(entry.Group.Text, entry.Name.Text)
		}
	case v.Entries != nil:
		v.report.Error(entry.Name.Place, fmt.Sprintf("there are more hosts than the limit of %d", MaxHosts), "split the map")
		v.Entries = nil // The refusal need not wait for half a million hosts to be checked.
	}
}

// ShownPath gives the name of path in messages.
func ShownPath(path string) string {
	if path == Stdin {
		return "(stdin)"
	}
	return path
}

// text reads a file or standard input.
func (v *Inventory) text(path string, limit int) (string, bool) {
	reader, err := v.stdin, error(nil)
	switch {
	case path != Stdin:
		var file *os.File
		if file, err = os.Open(path); err == nil {
			defer file.Close()
		}
		reader = file
	case reader == nil:
		err = errors.New("nothing is piped in, or - is given twice")
	default:
		v.stdin = nil
	}
	text := ""
	if err == nil {
		text, err = source.ReadFrom(reader, limit)
	}
	if err != nil {
		v.report.Error(saltyaml.Place{File: ShownPath(path)}, "cannot be read: "+source.Cause(err), "")
	}
	return text, err == nil
}

// read renders and parses one map or roster. It gives nil if the file is empty, broken or already read.
func (v *Inventory) read(path string) *saltyaml.Node {
	path = v.locate(source.Home(path))
	if path != Stdin && !v.seen.First(path) {
		return nil
	}
	text, ok := v.text(path, saltyaml.MaxBytes)
	if !ok {
		return nil
	}
	mistakes := v.report.Count()
	// What a script has printed is rendered already.
	root := v.parse(ShownPath(path), text, path != Stdin)
	if root != nil && v.refuseAnsible(root) {
		return nil
	}
	if root == nil && v.report.Count() > mistakes {
		v.hintAtInventory(ShownPath(path), text)
	}
	return root
}

func (v *Inventory) parse(path, text string, mayRender bool) *saltyaml.Node {
	text, use, ok := v.pipeline(path, text)
	if !ok {
		return nil
	}
	var sourceLine func(int) int
	if mayRender && use.jinja && IsTemplate(text) {
		if text, sourceLine, ok = v.render(path, text); !ok {
			return nil
		}
	}
	root := source.Parse(v.report, path, text, sourceLine)
	if use.gpg {
		v.config.SDB.Decrypt(root)
	}
	v.config.SDB.Resolve(root)
	return root
}

// listing starts a map or roster whose top-level saltstrap block is block, which may be nil.
func (v *Inventory) listing(outer Listing, block *saltyaml.Node) *Listing {
	if block != nil {
		v.Blocks = append(v.Blocks, block)
	}
	if block.IsMap() {
		outer.Block = layer.Shallow(outer.Block, block)
	}
	return &outer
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

// stages says which renderers a file goes through, besides YAML.
type stages struct{ jinja, gpg bool }

// pipeline reads the #! line or the renderer setting.
func (v *Inventory) pipeline(path, text string) (body string, use stages, ok bool) {
	renderers := layer.Text("jinja|yaml", saltyaml.Place{})
	if first, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		renderers, text = layer.Text(first[2:], saltyaml.Place{File: path, Line: 1, Column: 1}), "\n"+rest
	} else if setting := v.config.Global.Get("renderer"); setting.IsScalar() {
		renderers = setting
	}
	for name := range strings.SplitSeq(oldPipeline.ReplaceAllString(strings.TrimSpace(renderers.Text), "$2|$1"), "|") {
		switch name = strings.TrimSpace(name); name {
		case "jinja":
			use.jinja = true
		case "gpg":
			use.gpg = true
		case "yaml", "json":
			if use.gpg && strings.Contains(text, secret.PGPHeader) {
				v.report.Error(renderers.Place, "gpg comes before "+name+", so the hosts could not be listed without the key",
					"encrypt single values and write #!jinja|yaml|gpg, or pipe gpg --decrypt into saltstrap "+v.flag+" -")
				return "", use, false
			}
		default:
			v.report.Error(renderers.Place, "the renderer "+report.Quote(name)+" is not supported",
				"maps and rosters may use jinja, yaml, json and gpg")
			return "", use, false
		}
	}
	return text, use, true
}

func (v *Inventory) reader() option.Reader { return option.Reader{Report: v.report, SDB: v.config.SDB} }
