package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

// Saltify is the driver whose hosts are ours.
const Saltify = "saltify"

const maxExtends = 100

// Definition is a provider entry or a profile.
type Definition struct {
	// Name is the provider's alias or the profile's name.
	Name string
	// Driver is a provider's, and Provider a profile's.
	Driver   string
	Provider *Definition
	// Own is what the definition itself says. Settings adds what it inherits from Parent.
	Own, Settings *saltyaml.Node
	Parent        *Definition
	// Broken is why it cannot be used. It is a mistake only once a host uses it.
	Broken *report.Note

	depth          int
	visiting, done bool
}

func (d *Definition) fail(at saltyaml.Place, message, hint string) {
	if d.Broken == nil {
		d.Broken = &report.Note{Place: at, Message: message, Hint: hint}
	}
}

// inherit applies extends, in whatever order the definitions were written.
func (d *Definition) inherit(find func(reference *saltyaml.Node) (*Definition, *report.Note)) {
	if d.done {
		return
	}
	d.visiting, d.Settings = true, d.Own
	defer func() { d.visiting, d.done = false, true }()
	reference := d.Own.Get("extends")
	if reference.IsNull() {
		return
	}
	parent, mistake := find(reference)
	if mistake != nil {
		d.Broken = mistake
		return
	}
	if parent.visiting {
		d.fail(reference.Place, "extends leads back to "+report.Quote(parent.Name), "remove one link of the cycle")
		return
	}
	parent.inherit(find)
	if d.Broken, d.depth = parent.Broken, parent.depth+1; d.depth > maxExtends {
		d.fail(reference.Place, fmt.Sprintf("extends is chained past the limit of %d", maxExtends), "")
	}
	if d.Broken == nil {
		d.Parent, d.Settings = parent, layer.Deep(parent.Settings, d.Own)
	}
}

// DropEmptyBlocks removes a minion: or grains: with nothing below it, so that what it
// inherits survives a commented-out body. salt-cloud crashes on those.
func (c *Config) DropEmptyBlocks(settings *saltyaml.Node) *saltyaml.Node {
	for _, name := range []string{"minion", "grains", "saltstrap"} {
		if n := settings.Get(name); n != nil && n.IsNull() && c.SDB.Origin(n) == "" {
			settings = layer.Without(settings, name)
		}
	}
	return settings
}

func (c *Config) declare(name, settings *saltyaml.Node, what string) *Definition {
	d := &Definition{Name: name.Text, Own: c.DropEmptyBlocks(settings)}
	if !settings.IsMap() {
		d.fail(name.Place, what+" "+report.Quote(d.Name)+" is not a mapping of settings", "indent its settings below its name")
	}
	c.Declared = append(c.Declared, d)
	return d
}

func (c *Config) defineProviders(file *saltyaml.Node) {
	c.Providers = map[string][]*Definition{}
	for _, pair := range definitions(file) {
		drivers := map[string]bool{}
		for _, entry := range layer.Items(pair.Value) {
			d := c.declare(pair.Key, entry, "provider")
			if d.Driver = c.driver(entry); d.Driver != "" && drivers[d.Driver] {
				c.report.Error(entry.Place,
					fmt.Sprintf("provider %s has the driver %s twice", report.Quote(d.Name), report.Quote(d.Driver)),
					"give each its own alias")
			}
			drivers[d.Driver] = true
			c.Providers[d.Name] = append(c.Providers[d.Name], d)
		}
	}
	for _, d := range c.Declared {
		d.inherit(c.FindProvider)
		for parent := d.Parent; parent != nil && d.Driver == ""; parent = parent.Parent {
			d.Driver = parent.Driver
		}
		if d.Driver == "" {
			d.fail(d.Own.Place, "provider "+report.Quote(d.Name)+" has no driver", "add driver: saltify")
		}
	}
}

func (c *Config) driver(entry *saltyaml.Node) string {
	driver := entry.Get("driver")
	if old := entry.Get("provider"); driver == nil && old != nil {
		if driver = old; old.Text == Saltify {
			c.report.Warn(old.Place, "provider is the old spelling of driver, which salt-cloud no longer reads", "write driver: saltify")
		}
	}
	if driver == nil {
		return ""
	}
	// Otherwise a typo here would skip the hosts as those of another cloud.
	if driver.Text != Saltify && text.Likely(driver.Text, slices.Values([]string{Saltify})) != "" {
		c.report.Error(driver.Place, "unknown driver "+report.Quote(driver.Text), `did you mean "saltify"?`)
	}
	return driver.Text
}

// FindProvider looks up ALIAS or ALIAS:DRIVER. A bare alias means its first entry.
func (c *Config) FindProvider(reference *saltyaml.Node) (*Definition, *report.Note) {
	alias, driver, _ := strings.Cut(reference.Text, ":")
	for _, d := range c.Providers[alias] {
		if driver == "" || d.Driver == driver || d.Driver == "" {
			return d, nil
		}
	}
	return nil, &report.Note{
		Place:   reference.Place,
		Message: "provider " + report.Quote(reference.Text) + " is not defined",
		Hint:    c.report.Suggest(alias, maps.Keys(c.Providers), c.defineIn("cloud.providers.d")),
	}
}

// FindProfile looks up a profile by name.
func (c *Config) FindProfile(reference *saltyaml.Node) (*Definition, *report.Note) {
	name := reference.Text
	if d := c.Profiles[name]; d != nil {
		return d, nil
	}
	return nil, &report.Note{
		Place:   reference.Place,
		Message: "profile " + report.Quote(name) + " is not defined",
		Hint:    c.report.Suggest(name, maps.Keys(c.Profiles), c.defineIn("cloud.profiles.d")),
	}
}

func (c *Config) defineIn(dropIns string) string {
	return "define it in a .conf file in " + c.Dir + "/" + dropIns + ", or name another directory with -c"
}

func (c *Config) defineProfiles(file *saltyaml.Node) {
	c.Profiles = map[string]*Definition{}
	first := len(c.Declared)
	for _, pair := range definitions(file) {
		c.Profiles[pair.Key.Text] = c.declare(pair.Key, pair.Value, "profile")
	}
	for _, d := range c.Declared[first:] {
		d.inherit(c.FindProfile)
	}
	for _, d := range c.Declared[first:] {
		reference := d.Settings.Get("provider")
		switch {
		case d.Broken != nil:
		case reference.IsNull():
			d.fail(d.Own.Place, "profile "+report.Quote(d.Name)+" has no provider", "add provider: ALIAS or extends: PROFILE")
		default:
			d.Provider, d.Broken = c.FindProvider(reference)
		}
	}
}

func definitions(file *saltyaml.Node) []saltyaml.Pair {
	if file == nil {
		return nil
	}
	return layer.Without(file, "user").Pairs
}
