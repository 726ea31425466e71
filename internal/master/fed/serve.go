package fed

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry"
)

// maxRequests bounds the requests worked on at once. Pings among them share one Salt job.
const maxRequests = 1024

// cloudTag is the only kind of event that a watcher fires: other tags can set jobs going.
var cloudTag = regexp.MustCompile(`^salt/cloud/[^/\s]+/[a-z_]+$`)

var notFingerprint = regexp.MustCompile(`[^0-9a-f:]`)

func (w *Watcher) serve(ctx context.Context) error {
	listening, stop := context.WithCancel(ctx)
	defer stop()
	inbox, err := w.Store.Listen(listening, requests(w.Address))
	if err != nil {
		return err
	}
	// An empty reply shows at once whether the registry lets us send replies.
	if err := send(ctx, w.Store, replies(w.Address), "", reply{}); err != nil {
		return err
	}
	var handlers errgroup.Group
	handlers.SetLimit(maxRequests)
	defer func() { _ = handlers.Wait() }()
	return receive(inbox, func(call string, req request) {
		if req.Protocol == protocol && req.Verb != verbInfo && time.Now().After(req.Expires) {
			return
		}
		earlier, repeated := w.calls.LoadOrStore(call, nil)
		if repeated && earlier == nil {
			return
		}
		handlers.Go(func() error {
			answer, answered := earlier.(reply)
			if !answered {
				answer = w.answerOnce(ctx, call, req)
			}
			if err := send(ctx, w.Store, replies(w.Address), call, answer); err != nil && ctx.Err() == nil {
				w.logf("replying to a request: %v", err)
			}
			return nil
		})
	})
}

// answerOnce keeps the reply to a change or an event until the request expires, so that
// a request that comes twice is carried out once.
func (w *Watcher) answerOnce(ctx context.Context, call string, req request) reply {
	answer, err := w.answer(ctx, req)
	answer.Error = fault.From(err)
	if req.Verb == verbWrite || req.Verb == verbAppend || req.Verb == verbFire {
		w.calls.Store(call, answer)
		time.AfterFunc(min(time.Until(req.Expires), 2*requestTimeout), func() { w.calls.Delete(call) })
	} else {
		w.calls.Delete(call)
	}
	return answer
}

func (w *Watcher) answer(ctx context.Context, req request) (answer reply, err error) {
	if req.Protocol != protocol {
		return answer, fault.New(fault.FedMaster, "the watcher on master %s speaks protocol %d, not %d", w.Address, protocol, req.Protocol).
			WithHint("run the same version of saltstrap there and here")
	}
	if slices.ContainsFunc(req.IDs, func(id string) bool { return !pki.SafeID(id) }) {
		return answer, errUnsafeID
	}
	contactLog, logsContacts := w.local.(master.ContactLog)
	switch {
	case req.Verb == verbInfo:
		answer.Info, err = w.inspect(ctx)
		answer.Now = time.Now()
	case req.Verb == verbKeys:
		answer.Keys, err = w.local.Keys(ctx)
	case req.Verb == verbRead:
		answer.Keys, err = w.read(ctx, req.IDs)
	case req.Verb == verbWritten:
		answer.Written, err = w.local.Written(ctx, req.IDs...)
	case req.Verb == verbPlaced:
		answer.Written, err = w.local.Placed(ctx, req.IDs...)
	case req.Verb == verbWrite:
		answer.Results, err = w.acknowledge(ctx, req.Changes)
	case req.Verb == verbHistory:
		answer.Lines, answer.Unreadable, err = w.local.History(ctx)
	case req.Verb == verbAppend:
		err = w.local.Append(ctx, req.Lines...)
	case req.Verb == verbRecall && !slices.ContainsFunc(req.Fingerprints, notFingerprint.MatchString):
		answer.Memories, err = w.local.Recall(ctx, req.Fingerprints...)
	case req.Verb == verbRecallAll:
		answer.Memories, err = w.local.RecallAll(ctx)
	case req.Verb == verbPing && len(req.IDs) == 1:
		answer.Yes, err = w.local.Ping(ctx, req.IDs[0])
	case req.Verb == verbRollCall:
		answer.Versions, err = w.local.RollCall(ctx, req.IDs)
	case req.Verb == verbContacts && logsContacts:
		answer.Contacts, err = contactLog.Contacts(ctx, req.IDs)
	case req.Verb == verbCachedVersions && logsContacts:
		answer.Versions, err = contactLog.CachedVersions(ctx, req.IDs)
	case req.Verb == verbOwnKey:
		answer.OwnKey, err = w.checkOwnKey(ctx)
	case req.Verb == verbFire && cloudTag.MatchString(req.Event.Tag):
		err = w.local.Fire(ctx, req.Event)
	case req.Verb == verbRotate:
		answer.Yes, err = w.local.RotateAES(ctx)
	case req.Verb == verbCheckWrite:
		err = w.local.CheckWrite(ctx)
	case req.Verb == verbCheckPublish:
		ctx, cancel := context.WithDeadline(ctx, req.Expires)
		defer cancel()
		err = w.local.CheckPublish(ctx)
	default:
		err = fault.New(fault.FedMaster, "the watcher on master %s does not take this %q request", w.Address, req.Verb).
			WithHint("reach the master over SSH for that")
	}
	withholdPrivateKeys(answer.Keys)
	return answer, err
}

// inspect looks afresh: over a watcher's life the master is stopped, upgraded and given new keys.
func (w *Watcher) inspect(ctx context.Context) (model.MasterFacts, error) {
	fresh, err := w.Open(ctx)
	if err != nil {
		return model.MasterFacts{}, err
	}
	info := fresh.Info()
	info.AESRotationOwed = false // The watcher sees to that itself.
	return info, fresh.Close()
}

// checkOwnKey looks afresh too, since it compares the files with the key that the master had when it was opened.
func (w *Watcher) checkOwnKey(ctx context.Context) (master.OwnKey, error) {
	fresh, err := w.Open(ctx)
	if err != nil {
		return master.OwnKey{}, err
	}
	own, err := fresh.CheckOwnKey(ctx)
	return own, errors.Join(err, fresh.Close())
}

var errUnsafeID = fault.New(fault.UnsafeID, "the id is not safe as a file name").WithHint("handle it with salt-key")

var privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)

// withholdPrivateKeys keeps a private key that somebody filed by mistake out of the registry.
func withholdPrivateKeys(keys map[string]pki.Entry) {
	for id, entry := range keys {
		for _, key := range entry.Slots() {
			if privateKey.MatchString(string(*key)) {
				*key = "(a private key, withheld)"
				keys[id] = entry
			}
		}
	}
}

// acknowledge carries out an operator's changes. Their records were stored first, so
// watching those may have taken the files part of the way, or all of it.
func (w *Watcher) acknowledge(ctx context.Context, changes []master.Change) ([]*fault.Error, error) {
	w.writing.Lock()
	defer w.writing.Unlock()
	ids := make([]string, len(changes))
	for i, change := range changes {
		if ids[i] = change.ID; !pki.SafeID(change.ID) {
			return nil, errUnsafeID
		}
	}
	have, err := w.read(ctx, ids)
	if err != nil {
		return nil, err
	}
	records, err := w.records(ctx, ids)
	if err != nil {
		return nil, err
	}
	results := make([]*fault.Error, len(changes))
	var (
		todo   []master.Change
		places []int
		lines  []master.HistoryLine
	)
	for i, change := range changes {
		record, now := records[change.ID], have[change.ID]
		// An operator with an earlier release names no cause.
		change.Cause = cmp.Or(change.Cause, causeOfRemoval(record, change.From.Accepted))
		if wanted, _ := wantedEntry(record, w.Address, change.From); now == wanted {
			// The record does not say whose revocation it is, nor whether the host was cleaned.
			if old := change.From.Accepted; change.Cause != model.Released && old != "" && old != now.Accepted {
				revocation := model.Revocation{Actor: change.By, ID: change.ID, Fingerprint: old.Fingerprint(), Cause: change.Cause}
				lines = append(lines, master.RevokeLine(revocation, ""))
			}
			change.From = now
		}
		if results[i] = checkKey(change, record); results[i] == nil && now != change.To {
			todo, places = append(todo, change), append(places, i)
		}
	}
	for i, err := range w.write(ctx, todo) {
		results[places[i]] = fault.From(err)
	}
	if len(lines) > 0 {
		return results, w.local.Append(ctx, lines...)
	}
	return results, nil
}

func checkKey(change master.Change, record model.KeyRecord) *fault.Error {
	switch key := change.To.Accepted; {
	case key == "" || key == change.From.Accepted:
		return nil
	case !model.OnlyPublicKey(key):
		return fault.New(fault.BadKey, "the key for %s is not one RSA public key", change.ID).
			WithHint("give the host a new key: saltstrap rekey %s", change.ID)
	case record.Revokes(key):
		return fault.New(fault.KeyRevoked, "the registry says that this key of %s was revoked", change.ID).
			WithHint("give the host a new key: saltstrap rekey %s", change.ID)
	}
	return nil
}

func (w *Watcher) records(ctx context.Context, ids []string) (records map[string]model.KeyRecord, err error) {
	if len(ids) > fewIDs {
		return registry.ByID(ctx, w.Store)
	}
	records = map[string]model.KeyRecord{}
	for _, id := range ids {
		if records[id], err = w.Store.Get(ctx, id); err != nil {
			return nil, err
		}
	}
	return records, nil
}
