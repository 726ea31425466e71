package main

import (
	"slices"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/fault"
	"saltstrap/provision"
)

// A remedy is the verb, and perhaps a flag, that mends what a retry would only meet again.
type remedy struct{ verb, flag string }

var remedies = map[fault.Code]remedy{
	fault.ReinstalledHost: {verb: "rekey"},
	fault.KeyDamaged:      {verb: "rekey"},
	fault.ClonedKey:       {verb: "rekey"},
	fault.KeyMismatch:     {"apply", "repair"},
	fault.Revoked:         {"apply", "repair"},
	fault.Rejected:        {"rekey", "force"},
	fault.WrongMachine:    {"rekey", "force"},
	fault.HalfDestroyed:   {verb: "destroy"},
}

// hasRemedy is false without a map, since no other verb could find the host.
func (s *session) hasRemedy(host provision.HostReport) bool {
	return host.Error != nil && remedies[fault.Code(host.Error.Code)] != remedy{} && !s.call.Has("profile", "id")
}

// remedyCommands gives one command for each remedy that hosts need. Each replaces or
// restores a key, so none has --yes.
func (s *session) remedyCommands(outcome provision.Report) []string {
	var order []remedy
	ids := map[remedy][]string{}
	for _, host := range outcome.Hosts {
		if s.hasRemedy(host) {
			r := remedies[fault.Code(host.Error.Code)]
			if ids[r] == nil {
				order = append(order, r)
			}
			ids[r] = append(ids[r], host.ID)
		}
	}
	var commands []string
	for _, r := range order {
		verb := cmdline.Verb{Path: []string{r.verb}, Command: s.app.Command(r.verb)}
		call := cmdline.Call{Path: verb.Path, Options: s.fleetOptions(verb), Names: ids[r]}
		if r.flag != "" {
			call.Options = slices.Insert(call.Options, 0, cmdline.Option{Name: r.flag})
		}
		commands = append(commands, commandLine(call))
	}
	return commands
}
