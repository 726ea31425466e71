// Package fed is both ends of a master that is fed by the registry: the watcher
// that runs on it, and the master.Master through which an operator reaches it.
package fed

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// protocol numbers the requests and replies below.
const protocol = 1

// verb is all that can be asked of a watcher. None names a command or a Salt function.
type verb string

const (
	verbInfo    verb = "info"
	verbKeys    verb = "keys"
	verbRead    verb = "read"
	verbWritten verb = "written"
	verbWrite   verb = "write"
	verbPing    verb = "ping"
	verbFire    verb = "fire"
	verbRotate  verb = "rotate"
	// Watchers of the first release refuse these two.
	verbCheckWrite   verb = "check-write"
	verbCheckPublish verb = "check-publish"
	// Only a watcher whose master has KeepsHistory knows these.
	verbHistory   verb = "history"
	verbAppend    verb = "append"
	verbRecall    verb = "recall"
	verbRecallAll verb = "recall-all"
	// Watchers of the first two releases refuse these.
	verbPlaced         verb = "placed"
	verbRollCall       verb = "roll-call"
	verbContacts       verb = "contacts"
	verbCachedVersions verb = "cached-versions"
	verbOwnKey         verb = "own-key"
)

type request struct {
	Protocol int  `json:"protocol"`
	Verb     verb `json:"verb"`
	// Expires is on the watcher's clock. A request that an outage held up is dropped.
	Expires time.Time       `json:"expires,omitzero"`
	IDs     []string        `json:"ids,omitempty"`
	Changes []master.Change `json:"changes,omitempty"`
	Event   master.Event    `json:"event,omitzero"`

	Lines        []master.HistoryLine `json:"lines,omitempty"`
	Fingerprints []string             `json:"fingerprints,omitempty"`
}

type reply struct {
	Error   *fault.Error         `json:"error,omitempty"`
	Now     time.Time            `json:"now,omitzero"`
	Info    model.MasterFacts    `json:"info,omitzero"`
	Keys    map[string]pki.Entry `json:"keys,omitempty"`
	Written map[string]time.Time `json:"written,omitempty"`
	// Results has one element for each change, nil when it was applied.
	Results []*fault.Error `json:"results,omitempty"`
	Yes     bool           `json:"yes,omitempty"`

	Lines      []master.HistoryLine       `json:"lines,omitempty"`
	Unreadable int                        `json:"unreadable,omitempty"`
	Memories   map[string]model.KeyMemory `json:"memories,omitempty"`

	Contacts map[string]master.Contact `json:"contacts,omitempty"`
	Versions map[string]string         `json:"versions,omitempty"`
	OwnKey   master.OwnKey             `json:"own_key,omitzero"`
}

func (r reply) err() error {
	switch {
	case r.Error == nil:
		return nil
	case r.Error.Code == master.ErrStopped.Code:
		return master.ErrStopped
	case r.Error.Code == master.ErrUnresponsive.Code:
		return master.ErrUnresponsive
	}
	return r.Error
}

func requests(address string) string { return "to/" + model.CanonicalMaster(address) }
func replies(address string) string  { return "from/" + model.CanonicalMaster(address) }

// part is a piece of a request or reply, which may be larger than one message.
type part struct {
	Call  string `json:"call"`
	Index int    `json:"index"`
	Last  bool   `json:"last"`
	Data  []byte `json:"data"`
}

const (
	// partSize leaves room for base64.
	partSize = registry.MaxMessage / 2
	// maxParts allows about 200,000 keys.
	maxParts = 256
	// maxUnfinished bounds the calls whose sender stopped halfway.
	maxUnfinished = 64
)

func send[T request | reply](ctx context.Context, store registry.Store, topic, call string, message T) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	pieces := slices.Collect(slices.Chunk(text, partSize))
	if len(pieces) > maxParts {
		return fault.New(fault.FedMaster, "a message of %d MB is more than the registry passes on", len(text)>>20).
			WithHint("reach this master over SSH")
	}
	for i, data := range pieces {
		body, err := json.Marshal(part{Call: call, Index: i, Last: i == len(pieces)-1, Data: data})
		if err != nil {
			return err
		}
		if err := store.Send(ctx, topic, body); err != nil {
			return err
		}
	}
	return nil
}

// receive hands each whole message to handle, skips what is not one, and returns when the inbox fails.
func receive[T request | reply](inbox registry.Inbox, handle func(call string, message T)) error {
	unfinished := map[string][][]byte{}
	for {
		body, err := inbox()
		if err != nil {
			return err
		}
		var p part
		if json.Unmarshal(body, &p) != nil || p.Index != len(unfinished[p.Call]) || p.Index >= maxParts {
			continue
		}
		pieces := append(unfinished[p.Call], p.Data) //nolint:gocritic // Stored back below, unless it is the last.
		if !p.Last {
			if len(unfinished) >= maxUnfinished {
				clear(unfinished)
			}
			unfinished[p.Call] = pieces
			continue
		}
		delete(unfinished, p.Call)
		var message T
		if json.Unmarshal(bytes.Join(pieces, nil), &message) == nil {
			handle(p.Call, message)
		}
	}
}
