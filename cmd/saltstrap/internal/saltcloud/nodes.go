package saltcloud

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"

	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/text"
	"saltstrap/mapfile"
)

// Answers holds what each minion returned, by id.
type Answers map[string]json.RawMessage

// identity is the part of the grains from which salt-cloud makes its standard fields.
type identity struct {
	IPv4  []string `json:"ipv4"`
	IPv6  []string `json:"ipv6"`
	Cloud struct {
		Driver   string `json:"driver"`
		Provider string `json:"provider"`
		Profile  string `json:"profile"`
	} `json:"salt-cloud"`
}

// identify reports false for an answer that is no set of grains, such as an error text.
func identify(grains json.RawMessage) (identity, bool) {
	var who identity
	return who, bytes.HasPrefix(bytes.TrimSpace(grains), []byte("{")) && json.Unmarshal(grains, &who) == nil
}

// Enrolled stands in for a map: it lists the minions whose grains say that saltify made them.
func Enrolled(grains Answers) []mapfile.Host {
	var hosts []mapfile.Host
	for _, id := range slices.Sorted(maps.Keys(grains)) {
		if who, ok := identify(grains[id]); ok && who.Cloud.Driver == driver {
			hosts = append(hosts, mapfile.Host{ID: id, Name: id, Provider: who.Cloud.Provider})
		}
	}
	return hosts
}

// Nodes is the result of -Q, -F and -S. Only -S uses selection.
func Nodes(task Task, hosts []mapfile.Host, grains Answers, selection []string) Tree {
	result := Tree{}
	for _, host := range hosts {
		node, ok := standardFields(host, grains[host.ID])
		if !ok {
			result.put(host.Provider, host.Name, "Absent")
			continue
		}
		if all, ok := decode(grains[host.ID]).(map[string]any); ok && task != Query {
			maps.DeleteFunc(all, func(name string, _ any) bool {
				return slices.Contains([]string{"cpu_flags", "disks", "pythonpath", "dns", "gpus"}, name)
			})
			maskGrains(all, host)
			maps.Copy(all, node)
			node = all
		}
		if task == SelectQuery {
			maps.DeleteFunc(node, func(name string, _ any) bool { return !slices.Contains(selection, name) })
		}
		result.put(host.Provider, host.Name, node)
	}
	return result
}

// maskGrains hides the grains that are secret by their name, their source or their value.
func maskGrains(grains map[string]any, host mapfile.Host) {
	mask := text.NewMasker(host.Secrets()...)
	for name, value := range grains {
		secret := saltconf.SecretName(name) || slices.Contains(host.FromSDB, "grains."+name)
		grains[name] = saltconf.MapScalars(value, secret, func(scalar any, secret bool) any {
			if secret {
				return model.Mask
			}
			if shown, ok := scalar.(string); ok {
				return mask(shown)
			}
			return scalar
		})
	}
}

// Acted is the result of -a. It also says whether every host answered.
func Acted(action string, hosts []mapfile.Host, answers Answers) (result Tree, complete bool) {
	result = Tree{}
	var missing []string
	for _, host := range hosts {
		answer, ok := answers[host.ID]
		value := decode(answer)
		if action != Reboot {
			value, ok = standardFields(host, answer)
		}
		if ok {
			result.put(host.Provider, host.Name, Tree{host.Name: value})
		} else {
			missing = append(missing, host.Name)
		}
	}
	if len(missing) > 0 {
		result["Not Found"], result["Not Actioned/Not Running"] = missing, missing
	}
	return result, len(missing) == 0
}

func standardFields(host mapfile.Host, grains json.RawMessage) (Tree, bool) {
	who, ok := identify(grains)
	private, public := []string{}, []string{}
	for _, text := range slices.Concat(who.IPv4, who.IPv6) {
		switch address, err := netip.ParseAddr(text); {
		case err != nil || address.IsLoopback():
		case isPrivate(address):
			private = append(private, text)
		default:
			public = append(public, text)
		}
	}
	return Tree{
		"id": host.ID, "image": cmp.Or(who.Cloud.Profile, host.Profile), "size": "", "state": "running",
		"private_ips": private, "public_ips": public,
	}, ok
}

// isPrivate follows Python, which counts the ranges for documentation and benchmarks too.
func isPrivate(address netip.Addr) bool {
	reserved := []string{"192.0.2.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001:db8::/32"}
	return address.IsPrivate() || address.IsLinkLocalUnicast() ||
		slices.ContainsFunc(reserved, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// decode gives nil for no answer.
func decode(answer json.RawMessage) any {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(answer))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	return saltconf.MapScalars(value, false, asNumber)
}

// asNumber keeps a grain such as server_id from being printed as 1.2e+09, or as text.
func asNumber(scalar any, _ bool) any {
	number, _ := scalar.(json.Number)
	if n, err := number.Int64(); err == nil {
		return n
	}
	if n, err := number.Float64(); err == nil {
		return n
	}
	return scalar
}
