package saltapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

const ours, stranger pki.PublicKey = "ours", "stranger"

// acceptStranger has salt-api accept a stranger's key in place of ours, and then fail the next
// requests. It returns the outcome, and the keys that are left.
func acceptStranger(t *testing.T, failures int) (map[string]map[string]pki.PublicKey, error) {
	keys, failing := map[string]map[string]pki.PublicKey{pending: {"web": ours}}, 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if failing > 0 {
			failing--
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		var calls []lowstate
		_ = json.NewDecoder(r.Body).Decode(&calls) // A login is no list.
		for _, call := range calls {
			switch call.Function {
			case "key.accept_dict":
				keys, failing = map[string]map[string]pki.PublicKey{accepted: {"web": stranger}}, failures
			case "key.delete_dict":
				clear(keys)
			}
		}
		answer := map[string]any{"token": "t", "data": map[string]any{"success": true, "return": keys}}
		_ = json.NewEncoder(w).Encode(map[string]any{"return": []any{answer}})
	}))
	s, err := newSession(model.API{URL: server.URL, Username: "ops", Password: "x", AllowHTTP: true})
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{session: s}
	errs, err := m.writeAll(t.Context(), []master.Change{{ID: "web", From: pki.Entry{Pending: ours}, To: pki.Entry{Accepted: ours}}})
	if server.Close(); err != nil {
		t.Fatal(err)
	}
	return keys, errs[0]
}

func TestAStrangerThatWasAcceptedInOurPlaceIsDeletedAndNamed(t *testing.T) {
	t.Parallel()
	// The second comparison works at once, or only in the next attempt.
	for _, failures := range []int{0, 2 * maxTries} {
		left, err := acceptStranger(t, failures)
		if !fault.Is(err, fault.OtherKeyPending) || !strings.Contains(err.Error(), stranger.Fingerprint()+" was accepted") ||
			len(left) > 0 {
			t.Errorf("after %d failures: %v, and the master holds %v", failures, err, left)
		}
	}
}

func TestAnAcceptThatCannotBeComparedSaysSo(t *testing.T) {
	t.Parallel()
	if _, err := acceptStranger(t, 1000); !errors.Is(err, master.ErrUnverified) {
		t.Errorf("got %v", err)
	}
}
