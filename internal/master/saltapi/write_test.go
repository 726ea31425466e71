package saltapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

func TestAStrangerThatWasAcceptedInOurPlaceIsDeletedAndNamed(t *testing.T) {
	const ours, stranger pki.PublicKey = "ours", "stranger"
	keys := map[string]map[string]pki.PublicKey{pending: {"web": ours}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var calls []lowstate
		_ = json.NewDecoder(r.Body).Decode(&calls) // A login is no list.
		for _, call := range calls {
			switch call.Function {
			case "key.accept_dict":
				keys = map[string]map[string]pki.PublicKey{accepted: {"web": stranger}}
			case "key.delete_dict":
				clear(keys)
			}
		}
		answer := map[string]any{"token": "t", "data": map[string]any{"success": true, "return": keys}}
		_ = json.NewEncoder(w).Encode(map[string]any{"return": []any{answer}})
	}))
	defer server.Close()
	s, err := newSession(model.API{URL: server.URL, Username: "ops", Password: "x", AllowHTTP: true})
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{session: s}
	errs, err := m.writeAll(t.Context(), []master.Change{{ID: "web", From: pki.Entry{Pending: ours}, To: pki.Entry{Accepted: ours}}})
	if err != nil || !fault.Is(errs[0], fault.OtherKeyPending) || !strings.Contains(errs[0].Error(), stranger.Fingerprint()+" was accepted") {
		t.Errorf("got %v, %v", errs, err)
	}
	if left, err := m.Keys(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("the master holds %v, %v", left, err)
	}
}
