package bootstrap

import (
	"encoding/json"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
)

func encodeJournal(journal model.Journal) string {
	journal.Version = model.JournalVersion
	text, err := json.MarshalIndent(journal, "", "  ")
	if err != nil {
		panic(err) // A Journal holds only what JSON can express.
	}
	return string(text) + "\n"
}

func decodeJournal(text string) (model.Journal, error) {
	var journal model.Journal
	err := json.Unmarshal([]byte(text), &journal)
	switch {
	case journal.Version > model.JournalVersion:
		return journal, fault.New(fault.JournalNewer, "%s has format %d, and this saltstrap knows only %d",
			journalFile, journal.Version, model.JournalVersion).
			WithHint("upgrade saltstrap")
	case err != nil || journal.Version < 1:
		return journal, fault.New(fault.JournalDamaged, "%s is not a saltstrap journal", journalFile).
			WithHint("remove it from the host; the next run works from the keys and configuration that it finds")
	}
	return journal, nil
}
