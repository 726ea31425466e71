package mapfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/pace"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/inventory"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// resolver turns entries into hosts. Whatever hosts inherit is checked and converted once.
type resolver struct {
	*sources
	report *report.Report
	// read has no settings of its own; see option.Reader.In.
	read option.Reader

	groups  map[groupKey]*group
	checked map[*saltyaml.Node]bool
	memo    map[memoKey]any

	masters    map[string]Master
	registry   *model.Registry
	pace       pace.Pace
	unmanaged  map[string]bool
	definedAt  map[string]saltyaml.Place
	keyHolders map[model.Secret]string
	// masterAliases holds the entries of saltstrap.masters that list other masters.
	masterAliases map[string]*saltyaml.Node
	// ownBlocks holds the saltstrap blocks of every layer in use.
	ownBlocks []*saltyaml.Node
	// urlClaimant is the master machine that takes its url from SALTAPI_URL.
	urlClaimant string
}

func newResolver(s *sources, r *report.Report) *resolver {
	return &resolver{
		sources: s, report: r, read: option.Reader{Report: r, SDB: s.config.SDB},
		groups: map[groupKey]*group{}, checked: map[*saltyaml.Node]bool{}, memo: map[memoKey]any{},
		masters: map[string]Master{}, masterAliases: map[string]*saltyaml.Node{},
		unmanaged: map[string]bool{}, definedAt: map[string]saltyaml.Place{},
		keyHolders: map[model.Secret]string{},
	}
}

type memoKey struct {
	purpose string
	// subject is a node, or the text of a setting.
	subject any
}

// once gives what build made the first time that it was asked about subject.
func once[T any](r *resolver, purpose string, subject any, build func() T) T {
	key := memoKey{purpose, subject}
	if made, ok := r.memo[key].(T); ok {
		return made
	}
	made := build()
	r.memo[key] = made
	return made
}

// resolved is a host, with what the checks across hosts need.
type resolved struct {
	host     *Host
	entry    inventory.Entry
	requires *saltyaml.Node
}

func (r *resolver) fleet() *Fleet {
	if len(r.inventory.Entries) == 0 {
		r.collectOwn(r.config.Cloud.Get("saltstrap"))
		r.collectDeclared()
	}
	return r.resolveListed()
}

// resolveListed leaves out the providers and profiles that no host uses.
func (r *resolver) resolveListed() *Fleet {
	r.checkLayer(r.config.Cloud, option.Global)
	r.collectOwn(r.config.Master.Get("saltstrap"))
	for _, block := range r.inventory.Blocks {
		r.collectOwn(block)
	}
	hosts := r.hosts()
	r.checkFed()
	r.resolveMasterAliases()

	global := r.read.In(r.config.Global)
	fleet := &Fleet{
		Hosts: hosts, Masters: r.masters, Registry: r.registry, Pace: r.pace, groups: r.inventory.Groups, sources: r.sources,
		Unmanaged: slices.Sorted(maps.Keys(r.unmanaged)), Skipped: r.inventory.Skipped,
		PoolSize:       global.Int("pool_size", 0, inventory.MaxHosts),
		QuerySelection: global.Texts("query.selection"),
	}
	fleet.Profiles, fleet.Providers = listings(r.config)
	return fleet
}

func (r *resolver) hosts() []Host {
	hosts := make([]Host, 0, len(r.inventory.Entries))
	all := make([]resolved, 0, len(r.inventory.Entries))
	skipped, size := map[string]bool{}, 0
	for _, entry := range r.inventory.Entries {
		if r.report.Full() {
			return nil
		}
		known := len(r.groups)
		g := r.group(entry)
		if g == nil {
			skipped[entry.Name.Text] = true
			r.inventory.Skip(entry)
			continue
		}
		r.checkLayer(entry.Settings, option.Entry)
		settings := r.settings(g, entry.Settings)
		hosts = append(hosts, r.host(g, entry, settings))
		all = append(all, resolved{&hosts[len(hosts)-1], entry, settings.Node("requires")})
		if size += r.ownValues(&hosts[len(hosts)-1], entry, settings) + (len(r.groups)-known)*len(g.inherited); size > maxValues {
			r.report.Error(entry.Name.Place, fmt.Sprintf("the hosts up to here have more than the limit of %d settings between them",
				maxValues), "split the map")
			return nil
		}
	}
	r.checkDistinct(all)
	r.checkRenames(all)
	r.linkRequires(all, skipped)
	r.entries = make([]sourceEntry, len(all))
	for i, one := range all {
		r.entries[i] = sourceEntry{one.host.ID, one.entry}
	}
	slices.SortFunc(r.entries, func(a, b sourceEntry) int { return cmp.Compare(a.id, b.id) })
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.ID, b.ID) })
	return hosts
}

// neededOnHosts reads settings whose files and variables a command on the masters alone can do without.
func (r *resolver) neededOnHosts(read func()) {
	r.report.IgnoreMissing = r.options.MastersOnly
	read()
	r.report.IgnoreMissing = false
}

func (r *resolver) host(g *group, entry inventory.Entry, s option.Reader) Host {
	refuseUnsupported(s)
	checkDependentSettings(s)
	name := entry.Name
	if s.Word("name") != "" {
		name = s.Node("name")
	}
	h := Host{
		Name: entry.Name.Text, Profile: g.profile, Provider: g.provider,
		CloudGrain:            s.Flag("enable_cloud_grains", true),
		ForceConfig:           s.Flag("force_minion_config", false),
		LoginOnly:             !s.Flag("deploy", true),
		RemoveConfigOnDestroy: s.Flag("remove_config_on_destroy", true),
		ShutdownOnDestroy:     s.Flag("shutdown_on_destroy", false),
		Wake:                  wake(s),
	}
	r.neededOnHosts(func() { h.Hooks = r.hooks(s) })
	h.Hold, h.EnrolOnly, h.Additive = hostOwn(s)
	h.RenamedFrom, h.Generation = declared(s)
	h.GoneMasters, h.EventsOnOneMaster = goneMasters(s), eventsOnOneMaster(s)
	installer := r.install(&h, s)
	r.configure(&h, s, r.minionSettings(s, name, installer))
	minion := s.Lookup("minion")
	h.ReplacedMasters = r.replacedMasters(minion.Get("master"))
	r.refusePending(s, r.leftToMinion(minion))
	// An unsafe id is a poor address too, and one mistake is enough.
	if h.ID == "" {
		name = nil
	}
	r.neededOnHosts(func() {
		h.Login = r.login(s, name)
		r.keys(&h, s)
	})
	if entry.OperatorLogsIn && h.Login.User == "" {
		h.Login.DefaultUser = operator()
	}
	if h.Install.Script != nil {
		r.renderScript(&h, s, g, entry)
	}
	return h
}

func refuseUnsupported(s option.Reader) {
	if s.Flag("make_master", false) {
		s.Refuse("make_master", "is not supported: saltstrap installs minions only",
			"install the master first, then name it in minion.master")
	}
	if !s.Flag("make_minion", true) {
		s.Refuse("make_minion", "is false, and saltstrap installs minions only",
			"remove the host, or write deploy: false to test its login")
	}
	if s.Text("win_installer") != "" {
		s.Refuse("win_installer", "marks a Windows host, and those are not supported", "move Windows hosts to a map of their own")
	}
	if s.Text("deploy_command") != "" {
		s.Refuse("deploy_command", "is not supported", "put the command in a file, and name that in script")
	}
}

// dependentSettings lists settings that mean nothing without the first of their list.
var dependentSettings = [][]string{
	option.Gateway, {"wake_on_lan_mac", "wol_sender_node", "wol_boot_wait"}, {"use_fqdn", "domain"}, {"domain", "use_fqdn"},
}

// checkDependentSettings says nothing if the first setting is null, which is how a host opts out of what it inherits.
func checkDependentSettings(s option.Reader) {
	for _, names := range dependentSettings {
		if s.Lookup(names[0]) != nil {
			continue
		}
		for _, name := range names[1:] {
			if n := s.Lookup(name); n.IsScalar() && n.Value() != false {
				s.Warn(n.Place, name+" has no effect without "+names[0], "")
			}
		}
	}
}

// checkLayer looks once at each mapping of settings that is in use.
func (r *resolver) checkLayer(settings *saltyaml.Node, level option.Level) {
	if settings == nil || r.checked[settings] {
		return
	}
	if level != option.Entry || settings.Anchored {
		r.checked[settings] = true
	}
	r.read.Check(settings, level)
	r.collectOwn(settings.Get("saltstrap"))
	// A higher layer would merge over a block that sdb:// failed to supply, and hide its loss.
	for _, name := range []string{"minion", "grains", "gateway", "file_map", "script_env", "extends"} {
		r.config.SDB.RefusePending(settings.Get(name), name, r.report)
		r.config.SDB.Usable(settings.Get(name), r.report)
	}
}

func listings(config *cloud.Config) (map[string]Provider, map[string][]string) {
	profiles, providers := map[string]Provider{}, map[string][]string{}
	for name, profile := range config.Profiles {
		if profile.Broken == nil && profile.Provider.Broken == nil {
			profiles[name] = Provider{profile.Provider.Name, profile.Provider.Driver}
		}
	}
	for alias, entries := range config.Providers {
		for _, entry := range entries {
			if entry.Broken == nil {
				providers[alias] = append(providers[alias], entry.Driver)
			}
		}
	}
	return profiles, providers
}
