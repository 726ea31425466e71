package inventory

// group is an Ansible group, a value of a sheet's groups column, or a profile.
type group struct{ hosts, children []string }

// Groups holds the groups of every source by name. Those of one name are joined.
type Groups map[string]*group

func (g Groups) named(name string) *group {
	if g[name] == nil {
		g[name] = &group{}
	}
	return g[name]
}

func (g Groups) join(name, host string) {
	members := g.named(name)
	members.hosts = append(members.hosts, host)
}

// Hosts gives the names of the hosts in the given groups and in their children.
func (g Groups) Hosts(names []string) map[string]bool {
	hosts, seen := map[string]bool{}, map[string]bool{}
	for queue := append([]string(nil), names...); len(queue) > 0; queue = queue[1:] {
		if members := g[queue[0]]; members != nil && !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, members.children...)
			for _, host := range members.hosts {
				hosts[host] = true
			}
		}
	}
	return hosts
}

// nest makes a group, if it is new, and adds children to it.
func (g Groups) nest(name string, children []string) {
	members := g.named(name)
	members.children = append(members.children, children...)
	for _, child := range children {
		g.named(child)
	}
}
