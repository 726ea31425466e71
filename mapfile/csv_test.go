package mapfile

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"saltstrap/internal/model"
)

func sheet(text string) files { return files{"cloud": "minion: {master: m}", "inventory.csv": text} }

func TestSheetsAsPeopleSaveThem(t *testing.T) {
	const clean = "name,ssh_host,ssh_port,password,grains.rack\nweb1,192.0.2.1,,a b,007\nweb2,web2,2222,,NO\n"
	want := sheet(clean).load(t, Options{}).Hosts
	same(t, want[0].Login, model.Login{Host: "192.0.2.1", Password: "a b"})
	same(t, want[1].Login, model.Login{Host: "web2", Port: 2222})
	sameYAML(t, want[0].Grains, `{rack: "007"}`)
	same(t, want[1].Grains, map[string]any{"rack": "NO"})

	header, body, _ := strings.Cut(clean, "\n")
	for name, text := range map[string]string{
		"semicolons": "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"unicode text": must(unicode.UTF16(unicode.LittleEndian,
			unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t")))(t),
		"windows":         "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"title":           "Name,,,,\nThe 19\" racks\n\n" + clean,
		"blank rows":      strings.ReplaceAll(clean, "\n", "\n\n,,,,\n"),
		"spaces":          strings.ReplaceAll(clean, ",", "\u00a0 , "),
		"padded quotes":   strings.Replace(clean, ",a b,", `, "a b" ,`, 1),
		"letter case":     "Name,SSH Host,ssh-port,PASSWORD,Grains.Rack\n" + body,
		"id":              strings.Replace(clean, "name", "ID", 1),
		"empty columns":   "," + strings.ReplaceAll(clean, "\n", ",,\n,"),
		"comments":        clean + "# retired\n#web3,192.0.2.3,,,\n",
		"repeated header": clean + header,
		"notes":           strings.NewReplacer("rack\n", "rack,# ip\n", "\n", ",\"a\nb\"\n").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) {
			fleet := sheet(text).load(t, Options{})
			same(t, fleet.Hosts, want)
			same(t, fleet.Warnings, nil)
		})
	}
	same(t, files{"cloud": "minion: {master: m}", "inventory.txt": strings.ReplaceAll(clean, ",", "\t")}.load(t, Options{}).Hosts, want)
}

func TestSheetOfNames(t *testing.T) {
	same(t, ids(files{"inventory": "Name\na\nb"}.load(t, Options{}).Hosts), "a b")
}

func TestSheetCells(t *testing.T) {
	t.Setenv("PW", secret)
	f := sheet(`name,id,profile,groups,hold,sudo,password,sudo_password,minion.master,minion.ipv6,` +
		`grains.RackID,grains.a.b,grains.a.c,grains.n
a,a.lan,p,web eu,moving,FALSE,[x],sdb://env/PW,"[m1, m2]",no,"=""12""",TRUE,[x],5
b,,,"web,db",,,,,,,,,,`).withProfile()
	f["cloud"] += "\nenv: {driver: env}"
	fleet := f.load(t, Options{})
	a := fleet.Hosts[0]
	same(t, []string{a.ID, a.Profile, a.Hold}, []string{"a.lan", "p", "moving"})
	same(t, a.Login, model.Login{Host: "a", Password: "[x]", SudoPassword: secret, NoSudo: true})
	sameYAML(t, a.Minion, "{id: a.lan, ipv6: false, master: [m1, m2]}")
	sameYAML(t, a.Grains, `{RackID: "12", a: {b: true, c: [x]}, "n": 5}`)
	for pattern, want := range map[string]string{"@web": "a.lan b", "@eu": "a.lan", "@p": "a.lan", "@d?": "b"} {
		same(t, ids(must(fleet.Select([]string{pattern}, nil))(t)), want)
	}
	for pattern, want := range map[string]string{"web": `for the group, write "@web"`, "@wep": `did you mean "@web"?`} {
		_, err := fleet.Select(nil, []string{pattern})
		same(t, problemsOf(t, err)[0].Hint, want)
	}
}

func TestCellsInALocalFormat(t *testing.T) {
	sheet := func(cell string) files {
		return files{"inventory.csv": "name;password;grains.x\na;1,5;" + cell + "\nb;;" + cell, "cloud": "minion: {master: m}"}
	}
	for _, cell := range []string{"2,25", "1,250.5", "1.250", "1.250,5", "1\u00a0250", "2.25E+00", "30/01/2031", "30.1.2031", "2-Jan",
		"１．５"} {
		fleet := sheet(cell).load(t, Options{})
		if got := describe(fleet.Warnings, ""); len(fleet.Warnings) != 1 || !strings.Contains(got, ":2:3: grains.x holds ") {
			t.Errorf("%s: want one warning, got %s", cell, got)
		}
		same(t, fmt.Sprint(fleet.Hosts[0].Grains["x"]), cell)
	}
	for _, cell := range []string{"2.25", "1250", "3006.100", "10.1.22", "192.168.100.200", "2031-01-30", "10.0.0.0/8", "東京１",
		`"=""1,250"""`} {
		same(t, describe(sheet(cell).load(t, Options{}).Warnings, ""), "")
	}
}

func TestSerialDatesAndFullWidthUsers(t *testing.T) {
	ansible := func(vars string) files {
		return files{"cloud": "minion: {master: m}", "inventory.json": `{"_meta": {"hostvars": {"a": ` + vars + `}}}`}
	}
	for want, sources := range map[string][]files{
		"for the date, write 2031-01-30": {
			sheet("name,grains.warranty_end\na,47878"), sheet("name,minion.grains.hw.PurchaseDate\na,47878.5"),
			ansible(`{"saltstrap": {"grains": {"racked_on": 47878}}}`),
		},
		"holds full-width letters": {
			sheet("name,ssh_username\na,ｏｐｓ"), sheet("name,ssh_username\na,ops１"), ansible(`{"ansible_user": "ｏｐｓ"}`),
		},
	} {
		for _, f := range sources {
			f.warned(t, Options{}, want)
			same(t, len(f.load(t, Options{}).Warnings), 1)
		}
	}
	plain := sheet("name,minion.id,ssh_username,grains.update_port,grains.asset,grains.date,grains.eol\n" +
		`a,17,jörg,47878,47878,"=""47878""",2031`)
	same(t, plain.load(t, Options{}).Warnings, nil)
}

func TestSheetMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"Hosts\n\nname,grains.a,SSH Port\na,\"1\n2\",\nb,,x": "inventory.csv:5:3: SSH Port must be a whole number",
		"name,password\na," + secret + ",x":                  "inventory.csv:2:3: the cell is beyond the last heading",
		"name,password\na,\"" + secret + "\nb,c":             "inventory.csv:2:2: a cell has a stray or unclosed quote",
		"Label,Rack\na,22":                                   "a header with a column such as name or hostname",
		"ID,Name\n17,web":                                    "inventory.csv:2:1: ID holds a bare number",
		"name,password\na,$ANSIBLE_VAULT;1.1":                "password is encrypted with ansible-vault",
		"name,ssh_host,SSH_HOST\na,b,c":                      "inventory.csv:1:3: column \"SSH_HOST\" sets what an earlier column sets",
		"name,grains.a.b,grains.a\na,b,c":                    "sets what an earlier column sets",
		"name,grains.\na,b":                                  "a dot too many",
		"name,ssh_host.x\na,b":                               "ssh_host has no parts",
		"ssh_host,name\na,":                                  "inventory.csv:2:2: the row has no name",
		"name,ssh_port\na,1\nTotal,1":                        "looks like a total",
		"name,ssh_port\na,1\nname,ssh_host":                  "a second header",
		"name,grains.serial\na,1.23E+11":                     "rounded number",
		"name,password\n#REF!,a":                             "error value",
		"name,grains.city\na,K\xf6ln":                        "inventory.csv:2:2: grains.city is not in UTF-8",
		"name,grains.roles\na,[a]]":                          "grains.roles is not a list",
		"name\na\na":                                         `host "a" is listed twice, first at inventory.csv:2`,
		"name,ssh_host\n":                                    "no hosts are defined",
		"n\x00a\x00":                                         "not text",
		"name" + strings.Repeat(",", 1000):                   "limit of 1000",
	} {
		sheet(text).refused(t, Options{}, want)
	}
	for text, want := range map[string]string{
		"db,192.0.2.1\nname,ssh_host\nweb,192.0.2.2": "inventory.csv:1:1: this row is above the header",
		"name,ssh_host,ssh_username\na,ops":          "fewer cells than the header",
		"name,Owner\na,b":                            `column "Owner" is no setting`,
		"name,master\na,b":                           `did you mean "minion.master"?`,
		",name\n0,a":                                 "column 1 has no heading",
	} {
		sheet(text).warned(t, Options{}, want)
	}
	files{"inventory.xlsx": "PK"}.refused(t, Options{}, "save the sheet as CSV")
}

func TestStdin(t *testing.T) {
	piped := Options{Map: "-", Stdin: strings.NewReader(`{"g": {"a": {"password": "{{ x }}"}}}`)}
	same(t, files{}.load(t, piped).Hosts[0].Login.Password, "{{ x }}")
	files{}.refused(t, Options{Inventories: []string{"-"}, Stdin: strings.NewReader("name,ssh_port\na,x")}, "(stdin):2:2: ssh_port must")
	files{}.refused(t, Options{Map: "-", Inventories: []string{"-"}, Stdin: strings.NewReader("g: [a]")}, "- is given twice")
}
