package main

import (
	"cmp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/internal/fault"
	"saltstrap/mapfile"
	"saltstrap/provision"
)

// retryCommand is this command line narrowed to the hosts that are not done, or "".
func (s *session) retryCommand(goal provision.Goal, fleet *mapfile.Fleet, outcome provision.Report) string {
	var ids []string
	for _, host := range outcome.Hosts {
		if unfinished(host) && !s.hasRemedy(host) && !s.needsNewPlan(host) {
			ids = append(ids, host.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	// A long list of names is needed only for rekey; the other verbs leave finished hosts alone.
	const readable = 30
	call := s.call
	if len(ids) < len(outcome.Hosts) && !s.opts.orphans && s.opts.plan == "" && (len(ids) <= readable || goal == provision.Rekey) {
		call = narrow(call, fleet, ids)
	}
	return commandLine(call)
}

// needsNewPlan reports whether the saved plan would fail the host again.
func (s *session) needsNewPlan(host provision.HostReport) bool {
	saved := s.opts.run.Saved
	return saved != nil && host.Error != nil && (fault.Code(host.Error.Code) == fault.PlanChanged || saved.Find(host.ID).Error != nil)
}

// commandLine writes call for a shell.
func commandLine(call cmdline.Call) string {
	words := slices.Concat([]string{program}, call.Path, shellWords(call.Options))
	if slices.ContainsFunc(call.Names, func(name string) bool { return strings.HasPrefix(name, "-") }) {
		words = append(words, "--")
	}
	for _, name := range call.Names {
		words = append(words, shellescape.Quote(name))
	}
	return strings.Join(words, " ")
}

func shellWords(options []cmdline.Option) (words []string) {
	for _, option := range options {
		words = append(words, "--"+option.Name)
		switch {
		case option.Name == "script-args": // It may hold a proxy's password or a token.
			words = append(words, `"$SCRIPT_ARGS"`)
		case option.Value != "":
			words = append(words, shellescape.Quote(option.Value))
		}
	}
	return words
}

// narrow replaces whatever selected hosts in call by ids.
func narrow(call cmdline.Call, fleet *mapfile.Fleet, ids []string) cmdline.Call {
	narrowed := cmdline.Call{Path: call.Path}
	for _, option := range call.Options {
		if !slices.Contains([]string{"all", "exclude", "shard", "id"}, option.Name) {
			narrowed.Options = append(narrowed.Options, option)
		}
	}
	names := namesByID(fleet)
	for _, id := range ids {
		switch {
		case call.Has("id"):
			narrowed.Options = append(narrowed.Options, cmdline.Option{Name: "id", Value: id})
		case call.Has("profile"): // A profile's hosts are made from their names, before append_domain.
			narrowed.Names = append(narrowed.Names, cmp.Or(names[id], id))
		default:
			narrowed.Names = append(narrowed.Names, id)
		}
	}
	return narrowed
}

func namesByID(fleet *mapfile.Fleet) map[string]string {
	names := make(map[string]string, len(fleet.Hosts))
	for _, host := range fleet.Hosts {
		names[host.ID] = host.Name
	}
	return names
}
