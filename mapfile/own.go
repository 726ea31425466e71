package mapfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/cloud"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// hostOwn reads the part of the saltstrap block that may differ between hosts.
func hostOwn(s option.Reader) (hold string, enrolOnly, additive bool) {
	own := s.In(s.Lookup("saltstrap"))
	hold = own.Word("hold")
	if on, isFlag := option.Truth(hold); on {
		hold = "saltstrap.hold is set"
	} else if isFlag {
		hold = ""
	}
	switch own.Word("config") {
	case "", "managed":
	case "enrol-only", "enroll-only":
		enrolOnly = true
	case "additive":
		additive = true
	default:
		own.Refuse("config", "must be managed, additive or enrol-only", "")
	}
	return text.Printable(hold), enrolOnly, additive
}

// collectDeclared serves commands that have no hosts to say which providers and profiles matter.
func (r *resolver) collectDeclared() {
	for _, d := range r.config.Declared {
		if d.Driver == cloud.Saltify || d.Provider != nil && d.Provider.Driver == cloud.Saltify {
			r.collectOwn(d.Own.Get("saltstrap"))
		}
	}
}

// collectOwn takes the masters and the registry from one layer's saltstrap block. They hold for the whole fleet.
func (r *resolver) collectOwn(block *saltyaml.Node) {
	if block == nil || r.checked[block] {
		return
	}
	r.checked[block], r.ownBlocks = true, append(r.ownBlocks, block)
	r.config.SDB.RefusePending(block, "saltstrap", r.report)
	block = r.read.In(layer.With(nil, "saltstrap", block)).Mapping("saltstrap")
	s := r.read.In(block)
	s.Only(block, "saltstrap", option.Own...)
	r.collectUnmanaged(s)
	r.collectPace(s)
	if masters := s.Mapping("masters"); masters != nil && !r.checked[masters] {
		r.checked[masters] = true
		for _, pair := range masters.Pairs {
			r.defineMaster(pair)
		}
	}
	if n := s.Mapping("registry"); n != nil {
		if registry := r.readRegistry(n); r.define("the registry", n.Place, r.registry, registry) {
			r.registry = registry
		}
	}
}

func (r *resolver) defineMaster(pair saltyaml.Pair) {
	name, what := pair.Key.Text, "master "+report.Quote(pair.Key.Text)
	if !isMasterAlias(pair.Value) {
		if master := r.master(pair); r.define(what, pair.Key.Place, r.masters[name], master) {
			r.masters[name] = master
		}
		return
	}
	var before any
	if earlier := r.masterAliases[name]; earlier != nil {
		before = earlier.Value()
	}
	if r.define(what, pair.Key.Place, before, pair.Value.Value()) {
		r.masterAliases[name] = pair.Value
	}
}

// define reports whether what is new. Saying the same thing again is no mistake.
func (r *resolver) define(what string, at saltyaml.Place, before, now any) bool {
	first, defined := r.definedAt[what]
	if !defined {
		r.definedAt[what] = at
	} else if !reflect.DeepEqual(before, now) {
		r.report.Error(at, what+" is defined differently at "+report.Where(first), "define it once, in the cloud file")
	}
	return !defined
}

var masterKeys = slices.Concat(option.Login, option.Gateway, []string{"fed_by_registry", "exec", "config_dir", "api"})

func (r *resolver) master(pair saltyaml.Pair) Master {
	host, _, err := address.Master(pair.Key.Text)
	name := layer.Text(host, pair.Key.Place)
	if err != nil {
		r.report.Error(pair.Key.Place, "a key of saltstrap.masters "+err.Error(), "write it as in minion.master")
		name = nil
	}
	r.config.SDB.Usable(pair.Value, r.report)
	machines := layer.Items(pair.Value)
	if len(machines) == 0 {
		machines = []*saltyaml.Node{{Kind: saltyaml.Map}}
	}
	var master Master
	for i, machine := range machines {
		if !machine.IsMap() {
			r.report.Error(machine.Place, "a master's login is not a mapping", "write ssh_host: ADDRESS, ssh_username: USER and the like")
			continue
		}
		s := r.read.In(machine)
		s.Only(machine, "master", masterKeys...)
		if len(machines) > 1 && !s.Written("ssh_host") && !s.Written("api") {
			s.Error(machine.Place, "each machine behind one address needs its ssh_host", "")
		}
		fed := s.Flag("fed_by_registry", false)
		if i > 0 && fed != master.FedByRegistry {
			s.Error(machine.Place, "fed_by_registry must be the same for all machines behind one address", "")
		}
		if master.FedByRegistry = fed; fed {
			r.definedAt[fedMaster] = s.At("fed_by_registry")
		}
		login := r.login(s, name)
		if r.masterAccess(s, &login); login.API != nil {
			r.claimURLVariable(s, fmt.Sprintf("%s %d", pair.Key.Text, i))
		}
		master.Machines = append(master.Machines, login)
	}
	return master
}

// fedMaster is the key in definedAt of the last master that is fed by the registry.
const fedMaster = "fed_by_registry"

func (r *resolver) checkFed() {
	if at, ok := r.definedAt[fedMaster]; ok && r.registry == nil {
		r.report.Error(at, "fed_by_registry is set, but there is no registry", "add saltstrap.registry")
	}
}

func (r *resolver) readRegistry(n *saltyaml.Node) *model.Registry {
	s := r.read.In(n)
	s.Only(n, "registry", "etcd", "mongodb")
	etcd, mongo := s.Mapping("etcd"), s.Mapping("mongodb")
	switch {
	case etcd != nil && mongo == nil:
		return &model.Registry{Etcd: r.etcd(etcd)}
	case mongo != nil && etcd == nil:
		return &model.Registry{MongoDB: r.mongoDB(mongo)}
	default:
		s.Error(n.Place, "registry needs the settings of either etcd or mongodb", "")
		return &model.Registry{}
	}
}

func (r *resolver) etcd(n *saltyaml.Node) *model.Etcd {
	s := r.read.In(n)
	s.Only(n, "etcd", "endpoints", "prefix", "ca", "cert", "key", "username", "password")
	etcd := &model.Etcd{Prefix: s.Word("prefix"), TLS: r.tls(s), Username: s.Word("username"), Password: model.Secret(s.Secret("password"))}
	for _, text := range s.Texts("endpoints") {
		if strings.Contains(text, "@") {
			s.Refuse("endpoints", "holds a login", "move it to username and password")
		}
		etcd.Endpoints = append(etcd.Endpoints, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	}
	require(s, n, "etcd", "endpoints")
	if s.Written("username") != s.Written("password") {
		s.Error(n.Place, "etcd's username and password go together", "")
	}
	return etcd
}

func (r *resolver) mongoDB(n *saltyaml.Node) *model.MongoDB {
	s := r.read.In(n)
	s.Only(n, "mongodb", "uri", "database", "collection", "id_field", "field", "ca", "cert", "key")
	require(s, n, "mongodb", "uri", "database", "collection")
	uri := s.Word("uri")
	if uri != "" && !strings.HasPrefix(uri, "mongodb://") && !strings.HasPrefix(uri, "mongodb+srv://") {
		s.Refuse("uri", "must start with mongodb:// or mongodb+srv://", "")
	}
	return &model.MongoDB{
		URI: model.Secret(uri), Database: s.Word("database"), Collection: s.Word("collection"),
		IDField: s.Word("id_field"), Field: s.Word("field"), TLS: r.tls(s),
	}
}

func require(s option.Reader, n *saltyaml.Node, what string, names ...string) {
	for _, name := range names {
		if value := s.Node(name); !s.Written(name) || value != nil && value.Text == "" && len(value.Items) == 0 {
			s.Error(n.Place, what+" needs "+name, "")
		}
	}
}

func (r *resolver) tls(s option.Reader) model.TLS {
	if s.Written("key") && !s.Written("cert") {
		s.Refuse("key", "is set without cert", "")
	}
	return model.TLS{CA: r.localFile(s, "ca"), Cert: r.localFile(s, "cert"), Key: r.localFile(s, "key")}
}
