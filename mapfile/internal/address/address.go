// Package address checks the addresses of hosts and masters. Its errors never repeat the text.
package address

import (
	"errors"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var (
	hostName   = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	dottedQuad = regexp.MustCompile(`^[0-9]+(\.[0-9]+){3,}\.?$`)
)

const maxName = 255

// Split reads HOST, HOST:PORT, [IPV6]:PORT, [IPV6] or IPV6. The port is 0 when there is none.
func Split(text string) (host string, port int, err error) {
	host, portText, hasPort := text, "", false
	if inner, ok := strings.CutPrefix(text, "["); ok {
		var rest string
		host, rest, ok = strings.Cut(inner, "]")
		portText, hasPort = strings.CutPrefix(rest, ":")
		if !ok || !strings.Contains(host, ":") || rest != "" && !hasPort {
			return "", 0, errors.New("has brackets that do not hold an IPv6 address")
		}
	} else if strings.Count(text, ":") == 1 {
		host, portText, hasPort = strings.Cut(text, ":")
	}
	if err := check(text, host); err != nil {
		return "", 0, err
	}
	if hasPort {
		if port, err = strconv.Atoi(portText); err != nil || port < 1 || port > 65535 {
			return "", 0, errors.New("has a port that is not a number from 1 to 65535")
		}
	}
	return host, port, nil
}

func check(text, host string) error {
	switch ip, err := netip.ParseAddr(host); {
	case err == nil && (ip.Zone() == "" || hostName.MatchString(ip.Zone())):
		return nil
	case strings.Contains(text, "@"):
		return errors.New("holds a user name, which has a setting of its own")
	case strings.Contains(text, "/"):
		return errors.New("holds a slash: give the name or address alone, with no scheme or prefix length")
	case strings.ContainsAny(text, ", "):
		return errors.New("holds a comma or a space: give one name or address")
	case dottedQuad.MatchString(host):
		return errors.New("is not an IPv4 address: each of its four parts runs from 0 to 255, without leading zeros")
	case len(host) > maxName || !hostName.MatchString(host):
		return errors.New("is not a host name or an IP address")
	default:
		return nil
	}
}

// Master reads an entry of minion.master, in the forms that the minion accepts.
func Master(text string) (host string, port int, err error) {
	host, port, err = Split(text)
	if err == nil && port == 0 && strings.HasPrefix(text, "[") {
		return "", 0, errors.New("has brackets but no port, which stops the minion: drop the brackets or add :4506")
	}
	return host, port, err
}
