package repos

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/testbed"
)

// Server serves files at testbed.BridgeAddr until the test ends.
type Server struct {
	// URL is the base URL, for use as a mirror or, with ServeProxy, as a proxy.
	URL string

	files    Files
	mu       sync.Mutex
	requests []string
	status   int
}

const base = "/artifactory"

// Serve serves files over http.
func Serve(t testbed.T, files Files) *Server {
	t.Helper()
	return serveWith(t, files, (*httptest.Server).Start)
}

// ServeTLS serves files over https, with a certificate that nobody trusts.
func ServeTLS(t testbed.T, files Files) *Server {
	t.Helper()
	return serveWith(t, files, (*httptest.Server).StartTLS)
}

// ServeCertified serves files over https, with the certificate and key in a PEM file.
func ServeCertified(t testbed.T, files Files, pemFile string) *Server {
	t.Helper()
	certificate, err := tls.LoadX509KeyPair(pemFile, pemFile)
	check(t, err)
	return serveWith(t, files, func(server *httptest.Server) {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
	})
}

func serveWith(t testbed.T, files Files, start func(*httptest.Server)) *Server {
	t.Helper()
	s := &Server{files: files}
	server := listen(t, http.HandlerFunc(s.serve))
	start(server)
	s.URL = server.URL + base
	return s
}

// ServeProxy is an http proxy that needs a login. Behind it, every host has the
// files below /artifactory; it opens no connection of its own.
func ServeProxy(t testbed.T, files Files, user, password string) *Server {
	t.Helper()
	s := &Server{files: files}
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	server := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != login {
			w.Header().Set("Proxy-Authenticate", `Basic realm="tests"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		s.serve(w, r)
	}))
	server.Start()
	s.URL = (&url.URL{Scheme: "http", User: url.UserPassword(user, password), Host: server.Listener.Addr().String()}).String()
	return s
}

// Requests lists the paths that were asked for, below the base URL.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Fail makes the server answer every request with a status, or with 0 serve its files again.
func (s *Server) Fail(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, base+"/")
	s.mu.Lock()
	s.requests = append(s.requests, name)
	status := s.status
	s.mu.Unlock()
	if status != 0 {
		http.Error(w, http.StatusText(status), status)
	} else if content, found := s.files[name]; found {
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	} else {
		http.NotFound(w, r)
	}
}

func listen(t testbed.T, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", testbed.BridgeAddr+":0")
	check(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}
