package master_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/master/saltapi"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
)

func throughAPI(t *testing.T, bed *testbed.Bed, machine *testbed.Master) {
	authority := registrytest.NewAuthority(t, machine.Addr)
	api := model.API{URL: machine.StartAPI(authority.Bundle), Username: testbed.APIUser, Password: testbed.Password, Eauth: "file",
		CA: authority.CA}
	open := opener(func(ctx context.Context) (master.Master, error) { return saltapi.Open(ctx, api) })
	conform(t, bed, machine, open)

	t.Run("refusals", func(t *testing.T) {
		s := suite{T: t}
		for code, spoil := range map[fault.Code]func(*model.API){
			fault.MasterLogin:       func(a *model.API) { a.Password = "wrong" },
			fault.APICertificate:    func(a *model.API) { a.CA = registrytest.NewAuthority(t).CA },
			fault.MasterUnreachable: func(a *model.API) { a.URL = "https://" + machine.Addr + ":8001" },
		} {
			spoilt := api
			spoil(&spoilt)
			_, err := saltapi.Open(t.Context(), spoilt)
			s.gives([]error{err}, code)
		}
		s.gives(open(t).Write(t.Context(), master.Change{ID: "id1", To: pki.Entry{Accepted: key(1)}}), fault.NoPreseed)

		readOnly := api
		readOnly.Username = testbed.APIReader
		reader, err := saltapi.Open(t.Context(), readOnly)
		s.must(err)
		for line, err := range map[string]error{
			"{reader: [{'@wheel': [key.accept_dict]}]}": reader.CheckWrite(t.Context()),
			"{reader: [test.ping]}":                     reader.CheckPublish(t.Context()),
		} {
			if !fault.Is(err, fault.APIRefused) || !strings.Contains(fault.From(err).Hint, line) {
				t.Errorf("got %+v, want a hint with %s", fault.Report(err), line)
			}
		}
	})
	t.Run("restart", func(t *testing.T) {
		s := suite{T: t, Master: open(t), machine: machine}
		change := s.accept("id1", key(1))
		machine.StopAPI()
		written := make(chan []error)
		go func() { written <- s.Write(t.Context(), change) }()
		machine.StartAPI(authority.Bundle)
		s.gives(<-written, "done")
		s.holds("id1", change.To)
	})
	t.Run("mishaps", func(t *testing.T) { mishaps(t, machine, api) })
}

// mishaps reaches salt-api through a proxy, which makes things happen between two calls.
func mishaps(t *testing.T, machine *testbed.Master, api model.API) {
	s := suite{T: t, machine: machine}
	target, err := url.Parse(api.URL)
	ca, readErr := os.ReadFile(api.CA)
	s.must(err, readErr)
	proxy, trusted := httputil.NewSingleHostReverseProxy(target), x509.NewCertPool()
	trusted.AppendCertsFromPEM(ca)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}

	var logins atomic.Int32
	onAccept := make(chan func(*http.Request), 1)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if r.URL.Path == "/login" {
			logins.Add(1)
		}
		if bytes.Contains(body, []byte("key.accept_dict")) && len(onAccept) > 0 {
			(<-onAccept)(r)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	api.URL = front.URL
	_, err = saltapi.Open(t.Context(), api)
	s.gives([]error{err}, fault.MasterLogin)
	api.AllowHTTP = true
	s.Master, err = saltapi.Open(t.Context(), api)
	s.must(err)

	// A stranger's key takes the place of ours just after we have compared it.
	onAccept <- func(*http.Request) { s.put("id2", pki.Entry{Pending: key(9)}) }
	s.gives(s.Write(t.Context(), s.accept("id2", key(2))), fault.OtherKeyPending)
	s.holds("id2", pki.Entry{})

	// The key is accepted, but the answer is lost.
	onAccept <- func(r *http.Request) {
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
	change := s.accept("id3", key(3))
	s.gives(s.Write(t.Context(), change), "done")
	s.holds("id3", change.To)

	// salt-api still knows the session, but the master has dropped its token.
	before := logins.Load()
	machine.Run("find /var/cache/salt/master -type f -path '*tokens/*' -delete")
	s.gives(s.Write(t.Context(), master.Change{ID: "id3", From: change.To}), "done")
	if before != 1 || logins.Load() != 2 {
		t.Errorf("%d logins, and %d once the token was gone; want 1 and 2", before, logins.Load())
	}
	machine.Run(`rm -f "$1"/minions*/id*`, machine.KeyDir)
}
