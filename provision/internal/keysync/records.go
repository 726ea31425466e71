package keysync

import (
	"net"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// Canonical is an address without the differences that cannot matter: case and Salt's default port.
func Canonical(address string) string {
	if host, port, err := net.SplitHostPort(address); err == nil && port == "4506" {
		address = host
	}
	return strings.ToLower(address)
}

func names(addresses []string, address string) bool {
	address = Canonical(address)
	return slices.ContainsFunc(addresses, func(a string) bool { return Canonical(a) == address })
}

// Concerns reports whether a record has anything to say to a master.
func Concerns(record registry.Record, address string) bool {
	return names(record.Masters, address) || names(record.FormerMasters, address)
}

// wanted is the key that a record gives to the master at any of the addresses.
func wanted(record registry.Record, addresses ...string) pki.PublicKey {
	if record.State == registry.Accepted && slices.ContainsFunc(addresses, func(address string) bool { return names(record.Masters, address) }) {
		return record.PublicKey
	}
	return ""
}

// FromRecords is the registry as a source for one master. It has an entry, empty
// for a revoked or moved id, for each record that concerns the master.
func FromRecords(records map[string]registry.Record, addresses ...string) Keys {
	keys := Keys{}
	for id, record := range records {
		if slices.ContainsFunc(addresses, func(address string) bool { return Concerns(record, address) }) {
			keys[id] = pki.Entry{Accepted: wanted(record, addresses...)}
		}
	}
	return keys
}

// Follow is what a watcher, with nobody to ask, makes of one record. It removes only
// keys that the record names. The fault says why the record's key is held back.
func Follow(record registry.Record, address string, have pki.Entry) (pki.Entry, *fault.Error) {
	if !Concerns(record, address) {
		return have, nil
	}
	want := wanted(record, address)
	if record.Revokes(have.Accepted) || want == "" && have.Accepted != "" && have.Accepted == record.PublicKey {
		have = pki.Entry{Rejected: have.Rejected}
	}
	const hint = "run saltstrap apply or rekey for the host, or keys sync --from registry without --watch"
	switch {
	case want == "" || want == Trusted(have):
		return have, nil
	case have.Rejected != "":
		return have, fault.New(fault.KeyRejected, "an operator rejected it on this master").WithHint("saltstrap rekey --force overrides that")
	case have.Accepted != "":
		return have, fault.New(fault.KeyContested, "this master accepts a key that the registry has never seen").WithHint(hint)
	case have.Pending != "" && have.Pending != want && !record.Revokes(have.Pending):
		return have, fault.New(fault.OtherKeyPending, "a minion waits here with another key, and would be denied").WithHint(hint)
	}
	return pki.Entry{Accepted: want}, nil
}
