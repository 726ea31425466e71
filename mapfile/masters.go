package mapfile

import (
	"maps"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/address"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
)

// MasterAddresses gives the masters for a verb that works on masters alone: those given, or else those of the
// hosts. saltstrap.masters comes last, since it may name some that the hosts have left.
func (f *Fleet) MasterAddresses(given []string) []string {
	if len(given) > 0 {
		return given
	}
	addresses := map[string]bool{}
	for _, host := range f.Hosts {
		for _, address := range host.Masters {
			addresses[address] = true
		}
	}
	if len(addresses) == 0 {
		return slices.Sorted(maps.Keys(f.Masters))
	}
	return slices.Sorted(maps.Keys(addresses))
}

// isMasterAlias reports whether an entry of saltstrap.masters lists other masters, in place of logins.
func isMasterAlias(entry *saltyaml.Node) bool {
	items := layer.Items(entry)
	return len(items) > 0 && !slices.ContainsFunc(items, func(item *saltyaml.Node) bool { return item.Kind != saltyaml.String })
}

// resolveMasterAliases gives each alias the machines of the masters that it lists, once every layer has been read.
func (r *resolver) resolveMasterAliases() {
	aliases := map[string]Master{}
	for name, entry := range r.masterAliases {
		var alias Master
		for _, item := range layer.Items(entry) {
			host, _, err := address.Master(item.Text)
			target, hasLogin := r.masters[item.Text]
			switch {
			case err != nil:
				r.report.Error(item.Place, "a master's login is neither a mapping nor the address of another master",
					"write ssh_host: ADDRESS, ssh_username: USER and the like")
			case r.masterAliases[item.Text] != nil || target.FedByRegistry:
				r.report.Error(item.Place, report.Quote(item.Text)+" has no login to share", "name the master's machines themselves")
			case hasLogin:
				alias.Machines = append(alias.Machines, target.Machines...)
			default:
				alias.Machines = append(alias.Machines, model.Login{Host: host})
			}
		}
		aliases[name] = alias
	}
	maps.Copy(r.masters, aliases)
}
