package saltapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
)

// shakyAPI holds one pending key. It drops the first login, and fails the first requests for each function.
type shakyAPI struct {
	sync.Mutex
	failures int
	requests map[string]int
	keys     map[string]map[string]pki.PublicKey
}

func (a *shakyAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.Lock()
	defer a.Unlock()
	calls := []lowstate{{Function: "login"}}
	_ = json.NewDecoder(r.Body).Decode(&calls) // A login is no list.
	function := calls[0].Function
	switch a.requests[function]++; {
	case function == "login" && a.requests[function] == 1:
		panic(http.ErrAbortHandler)
	case function != "login" && a.requests[function] <= a.failures:
		w.WriteHeader(http.StatusInternalServerError)
		return
	case function == "key.accept_dict":
		a.keys = map[string]map[string]pki.PublicKey{accepted: a.keys[pending]}
	}
	answer := map[string]any{"token": "t", "data": map[string]any{"success": true, "return": a.keys}}
	_ = json.NewEncoder(w).Encode(map[string]any{"return": []any{answer}})
}

func openShaky(t *testing.T, failures int) (*machine, *shakyAPI) {
	t.Parallel()
	api := &shakyAPI{failures: failures, requests: map[string]int{}, keys: map[string]map[string]pki.PublicKey{pending: {"web": "ours"}}}
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	s, err := newSession(model.API{URL: server.URL, Username: "ops", Password: "x", AllowHTTP: true})
	if err == nil {
		err = s.firstLogin(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{session: s}
	m.Send, m.events.Run = m.sendKeyEvents, m.fireAll
	t.Cleanup(m.Wait)
	return m, api
}

func TestAPassingErrorOfTheAPIFailsNoCheckOrWrite(t *testing.T) {
	m, _ := openShaky(t, 2)
	errs, err := m.writeAll(t.Context(), []master.Change{{ID: "web", From: pki.Entry{Pending: "ours"}, To: pki.Entry{Accepted: "ours"}}})
	if err != nil || errs[0] != nil {
		t.Errorf("the write gave %v, %v", errs, err)
	}
	if err := m.CheckWrite(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestALastingErrorOfTheAPIIsReportedAndNoJobIsSentTwice(t *testing.T) {
	m, api := openShaky(t, 100)
	_, jobErr := m.Call(t.Context(), []string{"web"}, "system.reboot")
	_, pingErr := m.pingAll(t.Context(), []string{"web"})
	api.Lock()
	defer api.Unlock()
	if !fault.Is(jobErr, fault.MasterFailed) || !fault.Is(pingErr, fault.MasterFailed) || api.requests["system.reboot"] != 1 ||
		api.requests["test.ping"] != maxTries {
		t.Errorf("got %v and %v after the requests %v", jobErr, pingErr, api.requests)
	}
}
