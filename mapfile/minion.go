package mapfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/pki"
	"saltstrap/internal/saltyaml"
	"saltstrap/internal/text"
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

var (
	defaultMaster = layer.Text("salt", saltyaml.Place{})
	fingerprint   = regexp.MustCompile(`^[0-9a-f]{2}(:[0-9a-f]{2}){15,63}$`)
)

// minionSettings gives the minion's configuration, with its id and master filled in.
func (r *resolver) minionSettings(s option.Reader, name *saltyaml.Node, installer installer) *saltyaml.Node {
	written := r.leftToMinion(s.Mapping("minion"))
	if written != nil {
		once(r, "minion", written, func() bool { return checkMinion(s, written) })
	}
	minion := layer.Shallow(written, installer.minion)
	in := s.In(minion)
	if in.Word("id") == "" {
		minion = layer.With(minion, "id", name)
	}
	if s.Word("master_finger") != "" && minion.Get("master_finger") == nil {
		minion = layer.With(minion, "master_finger", s.Node("master_finger"))
	}
	if s.Flag("use_fqdn", false) && s.Word("domain") != "" {
		minion = layer.With(minion, "append_domain", s.Node("domain"))
	}
	switch {
	case len(r.options.Masters) > 0:
		minion = layer.With(minion, "master", once(r, "--master", nil, r.flagMasters))
	case in.Node("master") != nil:
	case in.Written("master"):
		minion = layer.With(minion, "master", defaultMaster)
	case minion.Get("master") != nil:
		in.Refuse("master", "is empty", "give an address, or a list of them")
		minion = layer.With(minion, "master", defaultMaster)
	default:
		first := once(r, "no master", nil, func() string { return name.File })
		s.Warn(saltyaml.Place{File: first}, `no master is named for some hosts, so they will look for one called "salt"`,
			"set minion.master, or pass --master")
		minion = layer.With(minion, "master", defaultMaster)
	}
	return minion
}

func (r *resolver) flagMasters() *saltyaml.Node {
	list := &saltyaml.Node{Kind: saltyaml.List, Place: flagPlace("--master")}
	for i, master := range r.options.Masters {
		if slices.Index(r.options.Masters, master) == i {
			list.Items = append(list.Items, layer.Text(master, list.Place))
		}
	}
	if len(list.Items) == 1 {
		return list.Items[0]
	}
	return list
}

// replacedMasters reports no mistake, since --master may be there to get round one.
func (r *resolver) replacedMasters(written *saltyaml.Node) []string {
	if len(r.options.Masters) == 0 {
		return nil
	}
	return once(r, "replaced masters", written, func() (addresses []string) {
		for _, item := range layer.Items(written) {
			if _, _, err := address.Master(item.Text); err == nil {
				addresses = append(addresses, item.Text)
			}
		}
		return addresses
	})
}

var ownMinionKeys = []string{"master", "grains", "append_domain", "master_type", "master_finger"}

// checkMinion warns of the mistakes that would send a host to the wrong master, or a password to its disk.
func checkMinion(s option.Reader, minion *saltyaml.Node) bool {
	for _, pair := range minion.Pairs {
		name := pair.Key.Text
		likely := text.Likely(name, slices.Values(ownMinionKeys[:3]))
		switch {
		case slices.Contains(ownMinionKeys, name):
		case slices.Contains([]string{"password", "ssh_password", "sudo_password", "key_passphrase", "priv_key", "saltstrap"}, name):
			s.Error(pair.Key.Place, name+" is inside minion, and would be written to the host", "indent it level with minion")
		case slices.Contains([]string{"ssh_host", "ssh_port", "ssh_username", "key_filename", "script_args"}, name):
			s.Warn(pair.Key.Place, name+" is inside minion, where it is only copied to the host", "indent it level with minion")
		case likely != "":
			s.Warn(pair.Key.Place, "the minion has no setting "+report.Quote(name), "did you mean "+report.Quote(likely)+"?")
		}
	}
	return true
}

// configure fills in the host's id, masters, minion settings and grains.
func (r *resolver) configure(h *Host, s option.Reader, minion *saltyaml.Node) {
	in := s.In(minion)
	h.Minion = make(map[string]any, len(minion.Pairs))
	for _, pair := range minion.Pairs {
		switch name := pair.Key.Text; name {
		case "grains":
		case "id", "append_domain", "master_finger":
			if text := in.Word(name); text != "" {
				h.Minion[name] = text
			}
		case "master":
			masters := once(r, "masters", pair.Value, func() masterList { return readMasters(in) })
			h.Masters, h.Minion[name] = masters.addresses, masters.value
		default:
			r.checkKey(pair.Key)
			h.Minion[name] = r.value(pair.Value, quantity(name), true)
			if r.fromSDB(pair.Value) {
				h.FromSDB = append(h.FromSDB, name)
			}
		}
	}
	h.ID = minionID(in)
	h.Failover = failover(in, h.Masters)
	if finger := in.Word("master_finger"); finger != "" && !fingerprint.MatchString(finger) {
		in.Refuse("master_finger", "is not a fingerprint in lower-case hex pairs", "salt-key -F master prints that of master.pub")
	}
	grains := r.grains(in.Mapping("grains"), s.Mapping("grains"))
	h.Grains, h.FromSDB = grains.values, append(h.FromSDB, grains.fromSDB...)
}

type grainSet struct {
	values  map[string]any
	fromSDB []string
}

func (r *resolver) grains(inMinion, topLevel *saltyaml.Node) grainSet {
	if inMinion == nil && topLevel == nil {
		return grainSet{}
	}
	return once(r, "grains", [2]*saltyaml.Node{inMinion, topLevel}, func() grainSet {
		merged := layer.Shallow(inMinion, topLevel)
		grains := grainSet{values: r.mapping(merged, false)}
		for _, pair := range merged.Pairs {
			if r.fromSDB(pair.Value) {
				grains.fromSDB = append(grains.fromSDB, "grains."+pair.Key.Text)
			}
		}
		return grains
	})
}

// maxID leaves room in a file name for the .p of the master's cache.
const maxID = 253

// minionID gives the id that the minion will sign in with, or "" if it is unsafe.
func minionID(minion option.Reader) string {
	id, at := minion.Word("id"), minion.At("id")
	if domain := minion.Word("append_domain"); pki.SafeID(id) && !strings.HasSuffix(id, domain) && !strings.HasSuffix(id, ".") {
		id, at = id+"."+domain, minion.At("append_domain")
	}
	if !pki.SafeID(id) {
		minion.Error(at, report.Quote(id)+" is not safe as a minion id",
			"an id names files on the master: use at most 253 letters, digits and . _ - @ + : =, and start with a letter or digit")
		return ""
	}
	if len(id) > maxID {
		minion.Error(at, fmt.Sprintf("the id has %d characters, and the cache of a Salt 3008 master takes at most %d", len(id), maxID),
			"set a shorter minion.id")
		return ""
	}
	return id
}

type masterList struct {
	addresses []string
	// value is a string or a list, as it was written.
	value any
}

func readMasters(minion option.Reader) masterList {
	n := minion.Node("master")
	var list masterList
	var values []any
	seen := map[string]bool{}
	for _, item := range layer.Items(n) {
		text := strings.TrimSpace(minion.Scalar("master", item))
		if item.IsNull() && minion.SDB.Origin(item) != "" {
			text = defaultMaster.Text // Reported above as missing.
		} else if _, _, err := address.Master(text); err != nil && item.Line != 0 && (item.IsScalar() || item.IsNull()) {
			minion.Error(item.Place, "master "+err.Error(), "several masters go in a list: [a, b]")
		} else if err == nil && seen[text] {
			minion.Error(item.Place, "master lists one address twice", "")
		}
		seen[text] = true
		list.addresses, values = append(list.addresses, text), append(values, text)
	}
	if len(values) == 0 {
		minion.Refuse("master", "is empty", "give an address, or a list of them")
	}
	if list.value = values; n.Kind != saltyaml.List {
		list.value = values[0]
	}
	return list
}

func failover(minion option.Reader, masters []string) bool {
	switch minion.Word("master_type") {
	case "", "str":
		return false
	case "failover", "distributed":
	default:
		minion.Refuse("master_type", "must be str, failover or distributed", "keys can only be given to masters that are named by address")
		return false
	}
	portSeen := false
	for _, master := range masters {
		_, port, _ := address.Master(master)
		if portSeen && port == 0 {
			minion.Warn(minion.At("master"), "in a failover list, a port carries over to later masters that have none",
				"give every master a port")
		}
		portSeen = portSeen || port != 0
	}
	return true
}
