package fed

import (
	"cmp"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// wantedEntry gives the entry that a record calls for. Short of a ban, it removes only
// keys that the record names. The fault says why the record's key is held back.
func wantedEntry(record model.KeyRecord, address string, have pki.Entry) (pki.Entry, *fault.Error) {
	if !record.Concerns(address) {
		return have, nil
	}
	if record.Ban != nil && record.PublicKey != "" {
		return pki.Entry{Rejected: cmp.Or(have.Rejected, record.PublicKey)}, nil
	}
	want := record.KeyFor(address)
	if record.Revokes(have.Accepted) || want == "" && have.Accepted != "" && have.Accepted == record.PublicKey {
		have = pki.Entry{Rejected: have.Rejected}
	}
	const hint = "run apply or rekey for the host, or keys sync --from registry without --watch"
	switch {
	case want == "" || want == have.Trusted():
		return have, nil
	case have.Rejected != "":
		return have, fault.New(fault.KeyRejected, "an operator rejected it on this master").
			WithHint("to overrule that: saltstrap rekey --force %s", record.ID)
	case have.Accepted != "":
		return have, fault.New(fault.KeyContested, "this master accepts a key that the registry has never seen").WithHint(hint)
	case have.Pending != "" && have.Pending != want && !record.Revokes(have.Pending):
		return have, fault.New(fault.OtherKeyPending, "a minion waits here with another key, and would be denied").WithHint(hint)
	}
	return pki.Entry{Accepted: want}, nil
}

// causeOfRemoval tells a host that has moved to other masters from one whose key is revoked.
func causeOfRemoval(record model.KeyRecord, key pki.PublicKey) model.Cause {
	if record.State == model.RecordAccepted && record.PublicKey == key {
		return model.Released
	}
	return model.Revoked
}
