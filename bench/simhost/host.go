package simhost

import (
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"log"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"saltstrap/internal/pki"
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
		return h.inspect(strings.Contains(script, "public_half"))
	case vars["make_key_py"] != "":
		h.files[pkiDir+"minion.pem"], h.files[pkiDir+"minion.pub"] = h.newKey, string(h.publicKey().File())
		return dump(pkiDir+"minion.pub.next", h.files[pkiDir+"minion.pub"])
	case vars["bits"] != "": // The released program, which the benchmark runs beside this one, fetches the private key.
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

func (h *host) publicKey() pki.PublicKey {
	return pki.FromNumbers(modulusOf(h.newKey), "010001")
}

// modulusOf reads the modulus of a PKCS#1 key in hex, without the costly checks of crypto/x509.
func modulusOf(private string) string {
	var key struct {
		Version int
		N       *big.Int
	}
	block, _ := pem.Decode([]byte(private))
	if _, err := asn1.Unmarshal(block.Bytes, &key); err != nil {
		log.Panic(err)
	}
	return key.N.Text(16)
}

func dump(path, text string) string {
	return "file " + path + "\n|" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n|") + "\n"
}

func (h *host) inspect(derivesPublicHalf bool) string {
	var out strings.Builder
	out.WriteString("openssl=yes\n")
	for path, text := range h.files {
		if derivesPublicHalf && path == pkiDir+"minion.pem" {
			fmt.Fprintf(&out, "public_half=%s 010001\n", modulusOf(text))
		} else {
			out.WriteString(dump(path, text))
		}
	}
	if h.running {
		out.WriteString("enabled=yes\npid=200\nstart_ticks=100\nuptime=60\nnow=1800000000\n")
	}
	fmt.Fprintf(&out, "saltstrap-system-facts\nos=debian\nrelease=12\narch=x86_64\nmanager=apt\ninit=sysv\nminion=%s\nbase=%[1]s\n", h.version)
	return out.String()
}
