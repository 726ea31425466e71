package registry

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

const (
	format = 1
	// maxHistory bounds FormerKeys and FormerMasters: twenty years of weekly re-keying.
	maxHistory = 1024
)

// document is a record as both databases store it.
type document struct {
	Format        int               `bson:"format"                   json:"format"`
	Revision      model.Revision    `bson:"revision"                 json:"revision"`
	State         model.RecordState `bson:"state"                    json:"state"`
	PublicKey     pki.PublicKey     `bson:"public_key"               json:"public_key"`
	Masters       []string          `bson:"masters"                  json:"masters"`
	Since         time.Time         `bson:"since"                    json:"since"`
	FormerKeys    []string          `bson:"former_keys,omitempty"    json:"former_keys,omitempty"`
	FormerMasters []string          `bson:"former_masters,omitempty" json:"former_masters,omitempty"`
	Ban           *ban              `bson:"ban,omitempty"            json:"ban,omitempty"`
	Cleaned       bool              `bson:"cleaned,omitempty"        json:"cleaned,omitempty"`
}

// ban is who gave the record's key up for stolen, when and why.
type ban struct {
	Time     time.Time `bson:"time"     json:"time"`
	Operator string    `bson:"operator" json:"operator"`
	Machine  string    `bson:"machine"  json:"machine"`
	Verb     string    `bson:"verb"     json:"verb"`
	Run      string    `bson:"run"      json:"run"`
	Reason   string    `bson:"reason"   json:"reason"`
}

// row is what a database holds for one id, before it is checked.
type row struct {
	id  string
	doc document
	// err is why doc could not be decoded in full.
	err error
}

func (r row) record() (model.KeyRecord, error) {
	doc := r.doc
	if doc.Format > format {
		const cause = "the registry's record of %q has format %d, and this saltstrap reads format %d"
		return model.KeyRecord{}, fault.New(fault.RegistryFormat, cause, r.id, doc.Format, format).
			WithHint("upgrade saltstrap on this machine")
	}
	if doc.PublicKey != "" {
		doc.PublicKey = pki.Clean(string(doc.PublicKey))
	}
	record := model.KeyRecord{
		ID: r.id, PublicKey: doc.PublicKey, Masters: doc.Masters, State: doc.State, Revision: doc.Revision,
		Since: doc.Since, FormerKeys: doc.FormerKeys, FormerMasters: doc.FormerMasters, Cleaned: doc.Cleaned,
	}
	if b := doc.Ban; b != nil && doc.State == model.RecordRevoked {
		record.Ban = &model.Revocation{
			Actor: model.Actor{Operator: b.Operator, Machine: b.Machine, Verb: b.Verb, Run: b.Run},
			Time:  b.Time, ID: r.id, Fingerprint: doc.PublicKey.Fingerprint(), Cause: model.Banned, Reason: b.Reason,
		}
	}
	err := r.err
	if err == nil && (doc.Format != format || doc.Revision == "") {
		err = errors.New("it has no format or no revision")
	}
	if err == nil {
		err = check(record)
	}
	if err != nil {
		return model.KeyRecord{}, fault.New(fault.RegistryFormat, "what the registry holds for %q is not a saltstrap record: %w", r.id,
			err).
			WithHint("remove it, or give saltstrap a prefix or field that nothing else uses")
	}
	return record, nil
}

func check(r model.KeyRecord) error {
	switch {
	case !pki.SafeID(r.ID):
		return errors.New("the id is not safe as a file name")
	case r.State != model.RecordAccepted && r.State != model.RecordRevoked:
		return fmt.Errorf("the state %q is unknown", r.State)
	case r.State == model.RecordRevoked && r.PublicKey == "":
		return nil
	case !model.OnlyPublicKey(r.PublicKey):
		return errors.New("the key is not one RSA public key")
	}
	return nil
}

// succeed builds the document that replaces r, and remembers what it takes away.
func succeed(r, next model.KeyRecord, revision model.Revision, now time.Time) document {
	doc := document{
		Format: format, Revision: revision, State: next.State, PublicKey: next.PublicKey,
		Masters: append([]string{}, next.Masters...), Since: r.Since, Cleaned: next.Cleaned && next.State == model.RecordRevoked,
	}
	if b := next.Ban; b != nil && next.State == model.RecordRevoked {
		doc.Ban = &ban{Time: b.Time, Operator: b.Operator, Machine: b.Machine, Verb: b.Verb, Run: b.Run, Reason: b.Reason}
	}
	keys := r.FormerKeys
	if r.PublicKey != next.PublicKey {
		doc.Since = now.UTC().Truncate(time.Millisecond)
		keys = append(slices.Clone(keys), r.PublicKey.Fingerprint())
	}
	doc.FormerKeys = history(keys, []string{next.PublicKey.Fingerprint()})
	doc.FormerMasters = history(slices.Concat(r.FormerMasters, r.Masters), next.Masters)
	return doc
}

func history(past, current []string) []string {
	var kept []string
	for _, item := range past {
		if item != "" && !slices.Contains(current, item) {
			kept = append(kept, item)
		}
	}
	return kept[max(0, len(kept)-maxHistory):]
}
