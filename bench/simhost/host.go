package simhost

import (
	"fmt"
	"log"
	"regexp"
	"strings"
	"sync"
)

const (
	pkiDir  = "/etc/salt/pki/minion/"
	journal = "/var/lib/saltstrap/journal.json"
)

// host is what saltstrap has left on one machine.
type host struct {
	version string
	newKey  string

	mu      sync.Mutex
	files   map[string]string
	running bool
}

// run knows a script by its variables, and returns what it would print.
func (h *host) run(script string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	vars := variables(script)
	switch {
	case strings.Contains(script, "saltstrap-system-facts"):
		return h.inspect()
	case vars["bits"] != "":
		return h.newKey
	case vars["private"] != "":
		h.files[pkiDir+"minion.pem"], h.files[pkiDir+"minion.pub"] = vars["private"], vars["public"]
	case vars["drop_in"] != "":
		h.files[vars["drop_in_file"]], h.files[pkiDir+"minion_master.pub"] = vars["drop_in"], vars["master_key"]
	case vars["journal"] != "":
		h.files[journal] = vars["journal"]
	case vars["connections"] != "":
		h.running = true
	default:
		log.Panicf("a simulated host does not know this script:\n%s", script)
	}
	return ""
}

// assignment is one of those that come before a script. Its value is a bare word or quoted.
var assignment = regexp.MustCompile(`^unset \w+; (\w+)=(?:'((?:[^']|'"'"')*)'|([^'; ]*)); `)

func variables(script string) map[string]string {
	vars := map[string]string{}
	for match := assignment.FindStringSubmatch(script); match != nil; match = assignment.FindStringSubmatch(script) {
		vars[match[1]], script = strings.ReplaceAll(match[2], `'"'"'`, "'")+match[3], script[len(match[0]):]
	}
	return vars
}

func (h *host) inspect() string {
	var out strings.Builder
	for path, text := range h.files {
		out.WriteString("file " + path + "\n")
		for line := range strings.Lines(text) {
			out.WriteString("|" + line)
		}
	}
	if h.running {
		out.WriteString("enabled=yes\npid=200\nstart_ticks=100\nuptime=60\nnow=1800000000\n")
	}
	fmt.Fprintf(&out, "saltstrap-system-facts\nos=debian\nrelease=12\narch=x86_64\nmanager=apt\ninit=sysv\nminion=%s\nbase=%[1]s\n", h.version)
	return out.String()
}
