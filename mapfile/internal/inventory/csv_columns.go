package inventory

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/option"
	"saltstrap/mapfile/internal/report"
)

// nameOrAddress marks a heading that is the host's name, unless the sheet has a better one.
const nameOrAddress = "name or address"

// nameHeadings has the best first.
var nameHeadings = strings.Fields("hostname servername machinename nodename devicename host server machine node fqdn dnsname")

// everydayHeadings gives the setting for each squeezed heading that is none itself.
var everydayHeadings = func() map[string]string {
	all := map[string]string{}
	for setting, headings := range map[string]string{
		nameOrAddress:  strings.Join(nameHeadings, " "),
		"ssh_host":     "ip ipaddress ipaddr ipv4 ipv4address ipv6 ipv6address address hostip hostaddress serverip sshhost ansiblehost",
		"ssh_port":     "port sshport ansibleport",
		"ssh_username": "user username login loginuser sshuser sshusername ansibleuser",
		"password":     "passwd sshpassword",
		"key_filename": "keyfile identityfile",
		"groups":       "group",
	} {
		for heading := range strings.FieldsSeq(headings) {
			all[heading] = setting
		}
	}
	return all
}()

// squeeze drops a heading's letter case, and what stands between its words.
func squeeze(heading string) string {
	return strings.Map(func(r rune) rune {
		if invisible(r) || strings.ContainsRune("_-.:*", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, heading)
}

// column is what one heading means.
type column struct {
	heading string
	// path is the setting, and keys the same as nodes. Both are nil for a column that is not read.
	path []string
	keys []*saltyaml.Node
	// leftOut is set if the operator has said that it is not to be read.
	leftOut bool
}

// undecided reports whether nothing has said so far what the column is.
func (c column) undecided() bool { return c.path == nil && !c.leftOut }

// readHeader decides what each column is: by --column, by the name of a setting, or by an everyday heading.
// With madeUp the sheet has no header. It reports whether the rows can be read.
func (t *table) readHeader(headings []string, madeUp bool, at saltyaml.Place) bool {
	if len(headings) > maxColumns {
		t.report.Error(at, fmt.Sprintf("there are more columns than the limit of %d", maxColumns), "")
		return false
	}
	t.columns = make([]column, len(headings))
	for i, heading := range headings {
		c := &t.columns[i]
		c.heading = heading
		if given := t.given.find(heading, i+1); given != nil {
			given.used, c.leftOut = true, given.setting == ""
			if c.heading == "" {
				c.heading = "column " + strconv.Itoa(i+1)
			}
			if !c.leftOut {
				c.path = columnPath(given.setting)
			}
		} else {
			c.leftOut = madeUp || strings.HasPrefix(heading, "#")
		}
	}
	t.takeSettings()
	t.takeEveryday()
	if !t.takeName(at) {
		return false
	}
	if !t.takeAddress(at) {
		return false
	}
	t.checkColumns(at)
	return true
}

// find gives the column of a setting, or -1.
func (t *table) find(setting string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return strings.Join(c.path, ".") == setting })
}

// takeSettings reads the columns that have the name of a setting, unless --column gives that setting to another.
func (t *table) takeSettings() {
	given := map[string]bool{}
	for _, c := range t.columns {
		given[strings.Join(c.path, ".")] = c.path != nil
	}
	for i, c := range t.columns {
		path := columnPath(c.heading)
		// The jump host's block needs a part, so a bare "Gateway" is the network's router.
		if c.undecided() && knownColumn(path[0]) && !slices.Equal(path, []string{"gateway"}) {
			if given[strings.Join(path, ".")] {
				t.columns[i].leftOut = true
			} else {
				t.columns[i].path = path
			}
		}
	}
}

// takeEveryday leaves names and addresses for later. Two headings for one setting are both taken, to be refused.
func (t *table) takeEveryday() {
	var taken []string
	for i, c := range t.columns {
		setting := everydayHeadings[squeeze(c.heading)]
		if !c.undecided() || setting == "" || setting == nameOrAddress || setting == "ssh_host" {
			continue
		}
		if t.find(setting) < 0 || slices.Contains(taken, setting) {
			t.columns[i].path, taken = []string{setting}, append(taken, setting)
		}
	}
}

func (t *table) takeName(at saltyaml.Place) bool {
	id := t.find("id")
	t.nameAt = t.find("name")
	// Beside id and ssh_host, another column of names is not needed.
	if t.nameAt < 0 && (id < 0 || t.find("ssh_host") < 0) {
		for _, heading := range nameHeadings {
			t.nameAt = slices.IndexFunc(t.columns, func(c column) bool { return c.undecided() && squeeze(c.heading) == heading })
			if t.nameAt >= 0 {
				break
			}
		}
	}
	switch {
	case t.nameAt < 0 && id < 0:
		t.report.Error(at, "no column has the names of the hosts", "say which it is with --column HEADING=name")
		return false
	case t.nameAt < 0:
		t.nameAt = id
	case id >= 0:
		t.columns[id].path = []string{"minion", "id"}
	}
	t.columns[t.nameAt].path = []string{"name"}
	return true
}

// takeAddress refuses to guess, since the wrong column, or none, would send us to other machines.
func (t *table) takeAddress(at saltyaml.Place) bool {
	if t.addressAt = t.find("ssh_host"); t.addressAt >= 0 {
		return true
	}
	var headings []string
	for i, c := range t.columns {
		if c.undecided() && couldBeAddress(c.heading) {
			if headings = append(headings, strconv.Quote(c.heading)); t.addressAt < 0 {
				t.addressAt, at.Column = i, i+1
			}
		}
	}
	if len(headings) == 0 {
		return true
	}
	first := &t.columns[t.addressAt]
	switch {
	case len(headings) > 1:
		t.report.Error(at, "the address could be in any of the columns "+strings.Join(headings, ", "),
			"say which, as in --column "+shellquote.Join(first.heading+"=ssh_host"))
	case !isAddressHeading(first.heading):
		t.report.Error(at, "column "+headings[0]+" looks like the address, and is not read", addressHint(first.heading))
	default:
		first.path = []string{"ssh_host"}
		return true
	}
	return false
}

func addressHint(heading string) string {
	return "use it with --column " + shellquote.Join(heading+"=ssh_host") +
		"; to reach the hosts by their names, leave it out with --column " + shellquote.Join(heading+"=")
}

func isAddressHeading(heading string) bool {
	squeezed := squeeze(heading)
	return everydayHeadings[squeezed] == "ssh_host" || slices.Contains([]string{"host", "hostname", "fqdn", "dnsname"}, squeezed)
}

var (
	addressWord  = regexp.MustCompile(`(?i:(^|[^\pL])(ip(v?[46])?s?|(ip)?addr|(ip)?add?ress?e?s?|fqdn)([^\pL]|$))|\p{Ll}(IP|Ip|Addr)`)
	otherAddress = regexp.MustCompile(`(?i)(^|[^\pL])(mac|hw|hardware|e-?mail|mail|street|postal)([^\pL]|addr|$)`)
)

func couldBeAddress(heading string) bool {
	if isAddressHeading(heading) || option.Meant(columnPath(heading)[0]) == "ssh_host" {
		return true
	}
	return addressWord.MatchString(heading) && !otherAddress.MatchString(heading)
}

// isAddress also takes an address with the length of its network.
func isAddress(cell string) bool {
	text, _, _ := strings.Cut(cell, "/")
	_, err := netip.ParseAddr(text)
	return err == nil
}

// dropsAddress refuses an IP address in a column that is not read, if the host would be reached by its name instead.
func (t *table) dropsAddress(cell, name string, i int, at saltyaml.Place) bool {
	c := &t.columns[i]
	if t.addressAt >= 0 || !c.undecided() || !isAddress(cell) || isAddress(name) {
		return false
	}
	heading := c.heading
	if heading == "" {
		heading = strconv.Itoa(i + 1)
	}
	t.report.Error(at, "column "+strconv.Quote(heading)+" holds an IP address, and is not read", addressHint(heading))
	c.leftOut = true // Once is enough.
	return true
}

var blocks = slices.Concat([]string{"minion", "grains", "gateway", "script_env", "saltstrap"}, option.Own)

// checkColumns gives keys to each column that can be read, and reports the others.
func (t *table) checkColumns(at saltyaml.Place) {
	// leaf says of each dotted prefix whether a column ends there.
	leaf := map[string]bool{}
	for i, c := range t.columns {
		at.Column = i + 1
		name := "column " + report.Quote(wordGap.ReplaceAllString(c.heading, "_"))
		switch {
		case c.leftOut || c.heading == "":
		case c.path == nil:
			t.report.Warn(at, name+" is no setting, and is not read", unknownColumnHint(c.heading))
		case slices.Contains(c.path, "") || len(c.path) > saltyaml.MaxDepth:
			t.report.Error(at, name+" has a dot too many", "write grains.rack and the like")
		case len(c.path) > 1 && !slices.Contains(blocks, c.path[0]):
			t.report.Error(at, name+" has a dot, but "+c.path[0]+" has no parts", "")
		default:
			for depth, key := range c.path {
				prefix, last := strings.Join(c.path[:depth+1], "."), depth == len(c.path)-1
				if ends, seen := leaf[prefix]; seen && (ends || last) {
					t.report.Error(at, name+" sets what an earlier column sets",
						"keep one, or leave one out with --column "+strconv.Itoa(i+1)+"=")
				}
				leaf[prefix], t.columns[i].keys = last, append(t.columns[i].keys, layer.Text(key, at))
			}
		}
	}
}

func unknownColumnHint(heading string) string {
	const hint = "read it with --column HEADING=SETTING, such as grains.NAME, or leave it out with --column HEADING="
	name := columnPath(heading)[0]
	// A long heading is often close to some setting that has nothing to do with it.
	meant := option.Meant(name)
	if meant != "" && meant != name && meant != "ssh_host" && (strings.HasSuffix(meant, name) || meant[0] == name[0]) {
		return "did you mean " + report.Quote(meant) + "? Else " + hint
	}
	return hint
}
