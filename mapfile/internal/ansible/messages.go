package ansible

import (
	"regexp"
	"strings"
)

var (
	messageStart = regexp.MustCompile(`(?m)^(?:\[[A-Z ]+\]:|ERROR!)[ *]*`)
	// quotedInput matches from where Ansible repeats the inventory's text, which may hold a password.
	quotedInput = regexp.MustCompile(`(?s)(?:\n\n|The\soffending\sline|,?\sgot:\s|\s'[^'\s]*\s[^']*=|\s'[^'\s]*=|\sentry:?\s').*`)
	errorPlace  = regexp.MustCompile(`(?:error\sappears\sto\sbe\sin|Origin:)\s(\S+(?:\sline\s\d+)?)`)
)

// messages gives the cause and the place of each message on Ansible's stderr.
func messages(stderr string) []string {
	var all []string
	for _, text := range messageStart.Split(stderr, -1) {
		message := quotedInput.ReplaceAllString(text, "")
		if place := errorPlace.FindStringSubmatch(text); place != nil && !strings.Contains(message, place[0]) {
			message += " in " + place[1]
		}
		if message = strings.Join(strings.Fields(message), " "); message != "" {
			all = append(all, message)
		}
	}
	return all
}
