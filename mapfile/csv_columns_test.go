package mapfile

import (
	"strings"
	"testing"

	"saltstrap/internal/model"
)

func TestEverydayHeadings(t *testing.T) {
	want := model.Login{Host: "192.0.2.1", Port: 2222, User: "ops"}
	for header, columns := range map[string][]string{
		"hostname,ip,port,user":                     nil,
		"Host Name, IP Address ,SSH Port,User Name": nil,
		"HOST,IP_ADDRESS,PORT,USERNAME":             nil,
		"Server,IPAddress,Port,Login":               nil,
		"Name,Host,Port,SSH-User":                   nil,
		"id,hostname,port,user":                     {"hostname=ssh_host"},
		"Gerät,Service IP,Anschluss,Konto":          {"gerät=name", "service_ip=ssh_host", "3=port", "Konto=ssh_username"},
		"":                                          {"1=name", "2=ip", "3=ssh_port", "4=user"},
	} {
		fleet := sheet(header+"\nweb1,192.0.2.1,2222,ops\n").load(t, Options{Columns: columns})
		same(t, ids(fleet.Hosts), "web1")
		same(t, fleet.Hosts[0].Login, want)
		same(t, describe(fleet.Warnings, ""), "")
	}
}

func TestWhichColumnIsTheAddress(t *testing.T) {
	for _, c := range []struct{ text, columns, address string }{
		{"hostname\nweb", "", "web"},
		{"hostname,fqdn\nweb,web.lan", "", "web.lan"},
		{"host,ip,MAC Address,Email address,Netmask\nweb,192.0.2.1,0:1,a@b,255.0.0.0", "", "192.0.2.1"},
		{"Hostname,IP Address,Netmask,Gateway\nweb,192.0.2.1,255.255.255.0,192.0.2.254", "", "192.0.2.1"},
		{"host,Description,Ship date\nweb,a,b", "", "web"},
		{"name,ssh_host,ip,BMC IP\nweb,web.lan,192.0.2.1,192.0.2.2", "", "web.lan"},
		{"name,grains.ip\nweb,192.0.2.1", "", "web"},
		{"name,ssh_host,Public IP\nweb,web.lan,192.0.2.2", "Public IP=ssh_host", "192.0.2.2"},
		{"name,ip,BMC IP\nweb,192.0.2.1,192.0.2.2", "BMC IP=", "192.0.2.1"},
		{"name,Service IP\nweb,192.0.2.1", "Service IP=", "web"},
		{"ip;user\n192.0.2.1;ops", "ip=name", "192.0.2.1"},
		{"# exported\nserver;r7;192.0.2.1", "1=name,3=ssh_host", "192.0.2.1"},
		{"name,ip\nweb,192.0.2.1", "1=name,2=ssh_host", "192.0.2.1"},
	} {
		hosts := sheet(c.text).load(t, Options{Columns: strings.FieldsFunc(c.columns, func(r rune) bool { return r == ',' })}).Hosts
		if len(hosts) != 1 || hosts[0].Login.Host != c.address {
			t.Errorf("%q: want %s, got %+v", c.text, c.address, hosts)
		}
	}
	for text, want := range map[string]string{
		"name,hostname,ip\na,b,c":           `csv:1:2: the address could be in any of the columns "hostname", "ip" (say`,
		"host,IP,BMC IP\na,b,c":             `any of the columns "IP", "BMC IP"`,
		"Name,Service IP\na,b":              `column "Service IP" looks like the address, and is not read (use it with`,
		"name,PrivateIpAddress\na,b":        `"PrivateIpAddress" looks like the address`,
		"name,ssh_hots\na,b":                `"ssh_hots" looks like the address`,
		"name,eth0\na,\nb,192.0.2.1/24":     `csv:3:2: column "eth0" holds an IP address, and is not read`,
		"name,,grains.a\na,2001:db8::1,b":   `column "2" holds an IP address`,
		"ip,user\na,b":                      "no column has the names of the hosts",
		"host,user,login\na,b,c":            `column "login" sets what an earlier column sets`,
		"web1,192.0.2.1\nweb2,192.0.2.2":    "--column 1=name",
		"server,192.0.2.1\nweb2,192.0.2.2":  "holds an IP address",
		"ID,Hostname,IP\n17,web1,192.0.2.1": "leave it out with --column id=",
	} {
		sheet(text).refused(t, Options{}, want)
	}
	sheet("host,ip\na,192.0.2.1\nb,").warned(t, Options{}, "csv:3:2: ip is empty, so the host's name is its address")
	sheet("name,Hive Master\na,x").warned(t, Options{}, `column "Hive_Master" is no setting, and is not read (read it with`)
	sheet("name,sudo_pasword\na,x").warned(t, Options{}, `did you mean "sudo_password"?`)
}

func TestMistakesInTheColumnFlag(t *testing.T) {
	for columns, want := range map[string]string{
		"Rack":                "is not HEADING=SETTING",
		"Rack=shelf":          `"shelf" is no setting`,
		"Rak=grains.rack":     `no sheet has a column "Rak"`,
		"3=grains.rack":       `no sheet has a column "3"`,
		"Rack=,rack=grains.r": "is given twice",
	} {
		sheet("name,Rack\na,b").refused(t, Options{Columns: strings.Split(columns, ",")}, want)
	}
}

func TestAnsibleInventoryIsNotTakenForASheet(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, text := range []string{"server\nnode", "# one a line, host, port, user\nweb"} {
		files{"inventory": text}.refused(t, Options{}, "ansible-inventory is not installed")
	}
}
