package keysync

import (
	"cmp"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// Rejection leaves a rejected file as an id's only one. That holds the key which the master had,
// or else the given one. The item has no Action if there is nothing to do.
func Rejection(id string, have pki.Entry, key pki.PublicKey, can model.MasterFacts) Item {
	if can.AcceptsOnlyPending() {
		key = have.Pending
	}
	item := Item{ID: id, From: have, To: pki.Entry{Rejected: cmp.Or(have.Rejected, have.Accepted, key)}}
	switch {
	case item.To.Rejected == "":
		item.Action, item.To = Keep, have
		item.Why = fault.New(fault.NoPreseed, "it holds no key for the id, and salt-api can reject only one that it holds").
			WithHint("if a key is offered there, the next apply or keys sync rejects it")
	case have.Rejected == "" || have.Accepted != "" || have.Pending != "":
		item.Action = Reject
	}
	return item
}
