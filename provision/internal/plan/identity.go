package plan

import (
	"slices"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/saltconf"
)

// identity says whose minion a host is.
type identity struct {
	config saltconf.Config
	// broken is why config could not be read.
	broken error
	// used is false with no minion, or one that has never signed in anywhere.
	used bool
	// other is the id that the host is in use under, if that is not the wanted one.
	other string
	// journal is the host's if it is about the wanted id, and otherwise a fresh one.
	journal model.Journal
}

func identify(id string, host model.HostFacts, masters []Master) identity {
	var who identity
	if who.config, who.broken = host.Config.Resolve(); who.broken != nil {
		who.broken = fault.New(fault.MinionConfig, "the minion cannot start: %w", who.broken).WithHint("correct or remove that file on the host")
	}
	journal, current := host.Journal, host.ID(who.config)
	ours := slices.ContainsFunc(masters, func(m Master) bool {
		return slices.ContainsFunc(m.Entry.Files(), func(file pki.Filed) bool { return file.Key == host.Key })
	})
	known := ours || slices.ContainsFunc(masters, func(m Master) bool { return m.SharedWith != "" })
	retired := journal.Retired && !host.Running() && (current == journal.ID || current == "")
	signedIn := host.MasterKey != "" || journal.ID != ""
	who.used = known || (host.Key != "" || host.Running()) && signedIn && !retired

	switch {
	case journal.Operation != "" && journal.ID != id:
		who.other = journal.ID
	case journal.Operation != "" || !who.used:
	case current == "" && journal.ID != id && !ours:
		who.other = "that its host name gives"
	case current != id:
		who.other = current
	}
	who.journal = model.Journal{ID: id, RepositoryAdded: journal.RepositoryAdded}
	if journal.ID == id && who.other == "" && !journal.Retired {
		who.journal = journal.Clone()
	}
	return who
}

// configured returns the masters that the minion would contact if started now.
func (who identity) configured() []string { return saltconf.Strings(who.config.Settings["master"]) }
