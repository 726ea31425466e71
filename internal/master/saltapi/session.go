package saltapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/text"
	"saltstrap/internal/wait"
)

const (
	loginTimeout   = 30 * time.Second
	requestTimeout = 2 * time.Minute
	// Hosts may be waiting with their minions stopped, so an API that restarts gets a while to come back.
	restartPatience = 30 * time.Second
	retryPause      = 500 * time.Millisecond
	// maxTries bounds the requests for a fault that may be lasting.
	maxTries = 4
	// maxReply holds about 500,000 keys.
	maxReply = 256 << 20
)

var (
	// errNotSent and errDenied mark requests that the master has not carried out.
	errNotSent = errors.New("salt-api does not answer")
	errDenied  = errors.New("401 Unauthorized")
	// errInternal often passes: each request rewrites salt-api's own key file, so two at once can collide.
	errInternal = errors.New("500 Internal Server Error")
)

// session is one login to rest_cherrypy, renewed when its token is refused.
type session struct {
	model.API
	http *http.Client

	mu    sync.Mutex
	token string
	// refused keeps a wrong password from being tried until the account is locked.
	refused error
}

// newSession fills in what the settings leave out from the variables of pepper, Salt's own client.
func newSession(api model.API) (*session, error) {
	api.URL = strings.TrimRight(cmp.Or(api.URL, os.Getenv("SALTAPI_URL")), "/")
	api.Username = cmp.Or(api.Username, os.Getenv("SALTAPI_USER"))
	api.Password = cmp.Or(api.Password, model.Secret(os.Getenv("SALTAPI_PASS")))
	api.Eauth = cmp.Or(api.Eauth, os.Getenv("SALTAPI_EAUTH"), "pam")
	if api.URL == "" || api.Username == "" || api.Password == "" {
		return nil, fault.New(fault.MasterLogin, "salt-api needs a url, a username and a password").
			WithHint("set them under api, or as SALTAPI_URL, SALTAPI_USER and SALTAPI_PASS")
	}
	if cause, hint := api.CheckURL(); cause != "" {
		return nil, fault.New(fault.MasterLogin, "the url of salt-api %s", cause).WithHint("%s", hint)
	}
	// With a connection for each request, a failure to connect shows that nothing was sent.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	}
	if api.CA != "" {
		pem, err := os.ReadFile(api.CA)
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if err == nil && !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return nil, fault.New(fault.APICertificate, "cannot use %s as a CA: %w", api.CA, err).WithHint("correct api.ca")
		}
	}
	// A redirect could carry the password elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &session{API: api, http: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// lowstate is one call, as salt-api names it.
type lowstate struct {
	Client   string `json:"client"`
	Function string `json:"fun"`

	// Match is a comma-separated list of globs, or ids by directory.
	Match           any  `json:"match,omitempty"`
	IncludeAccepted bool `json:"include_accepted,omitempty"`

	Targets       []string `json:"tgt,omitempty"`
	TargetType    string   `json:"tgt_type,omitempty"`
	Args          []string `json:"arg,omitempty"`
	Timeout       int      `json:"timeout,omitempty"`
	GatherTimeout int      `json:"gather_job_timeout,omitempty"`
	FullReturn    bool     `json:"full_return,omitempty"`

	Event *master.Event `json:"kwarg,omitempty"`
}

// call sends a request again only if it is safe to repeat or was certainly not carried out.
func (s *session) call(ctx context.Context, low lowstate, repeatable bool, result any) error {
	giveUp, stale := time.Now().Add(restartPatience), ""
	for failures := 0; ; {
		token, err := s.login(ctx, stale)
		sent := err == nil
		if sent {
			err = s.post(ctx, "/", token, []lowstate{low}, result)
		}
		switch {
		case errors.Is(err, errDenied) && stale != "":
			return s.denied(low)
		case errors.Is(err, errDenied):
			// The token has expired, or salt-api has restarted and forgotten it.
			stale = token
		case errors.Is(err, errInternal) && (repeatable || !sent):
			if failures++; failures == maxTries || wait.Sleep(ctx, retryPause) != nil {
				return err
			}
		case fault.Is(err, fault.MasterUnreachable) && (repeatable || !sent || errors.Is(err, errNotSent)) && time.Now().Before(giveUp):
			if wait.Sleep(ctx, retryPause) != nil {
				return err
			}
		default:
			return err
		}
	}
}

// firstLogin does not wait for an API that is down, but tries again where one has dropped or failed the request.
func (s *session) firstLogin(ctx context.Context) error {
	for try := 1; ; try++ {
		_, err := s.login(ctx, "")
		passing := errors.Is(err, errInternal) || fault.Is(err, fault.MasterUnreachable) && !errors.Is(err, errNotSent)
		if !passing || try == maxTries || wait.Sleep(ctx, retryPause) != nil {
			return err
		}
	}
}

// login returns the present token, or a new one if that is the stale one.
func (s *session) login(ctx context.Context, stale string) (string, error) {
	return wait.For(ctx, func() (string, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.token != "" && s.token != stale || s.refused != nil {
			return s.token, s.refused
		}
		ctx, cancel := context.WithTimeout(ctx, loginTimeout)
		defer cancel()
		var answer struct{ Token string }
		err := s.post(ctx, "/login", "", map[string]string{"username": s.Username, "password": string(s.Password), "eauth": s.Eauth},
			&answer)
		if errors.Is(err, errDenied) {
			s.refused = fault.New(fault.MasterLogin, "salt-api refused the login of %s with eauth %s", s.Username, s.Eauth).
				WithHint("%s", s.loginHint())
			err = s.refused
		}
		s.token = answer.Token
		return s.token, err
	})
}

// loginHint lists the causes of a refused login, since salt-api gives the same answer for all of them.
func (s *session) loginHint() string {
	hint := "check the password, and that the master's configuration has " + s.grant("test.ping")
	if s.Eauth != "pam" {
		return hint
	}
	return hint + ". With PAM, salt-master must also be able to read /etc/shadow, " +
		"and the packaged one runs as the user salt, who cannot: " +
		"on Debian and Ubuntu run `usermod -a -G shadow salt`, elsewhere set `user: root`; then restart salt-master and salt-api. " +
		"Salt 3006 also needs /usr/bin/python3, or another Python named by auth.pam.python"
}

// explanation finds the sentence in an error page of CherryPy's.
var explanation = regexp.MustCompile(`<p>([^<]{1,300})</p>`)

// post decodes the first of the values that salt-api returns.
func (s *session) post(ctx context.Context, path, token string, body, result any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(bounded, http.MethodPost, s.URL+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	if token != "" {
		request.Header.Set("X-Auth-Token", token)
	}
	response, err := s.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		data, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	if err != nil {
		return s.linkFault(bounded, err)
	}

	var reply struct{ Return []json.RawMessage }
	said := ""
	if found := explanation.FindSubmatch(data); found != nil {
		said = ": " + html.UnescapeString(string(found[1]))
	}
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		return errDenied
	case status == http.StatusBadRequest && strings.Contains(said, "Client disabled"):
		return fault.New(fault.APIRefused, "salt-api refused the call%s", said).
			WithHint("add to the master's configuration, then restart salt-api: netapi_enable_clients: [wheel, local, runner]")
	case status == http.StatusInternalServerError:
		return fault.New(fault.MasterFailed, "salt-api at %s answers %w%s", s.URL, errInternal, said).
			WithHint("check api.url, and salt-api's log")
	case status > http.StatusInternalServerError && status <= http.StatusGatewayTimeout:
		return fault.New(fault.MasterUnreachable, "salt-api at %s answers %s%s", s.URL, response.Status, said).
			WithHint("check that salt-master and salt-api run there")
	case status != http.StatusOK:
		return fault.New(fault.MasterFailed, "salt-api at %s answers %s%s", s.URL, response.Status, said).
			WithHint("check api.url, and salt-api's log")
	case json.Unmarshal(data, &reply) != nil || len(reply.Return) == 0 || json.Unmarshal(reply.Return[0], result) != nil:
		return fault.New(fault.MasterFailed, "%s%s did not answer as salt-api does", s.URL, path).
			WithHint("check that api.url leads to rest_cherrypy, and its log")
	}
	return nil
}

func (s *session) linkFault(ctx context.Context, err error) error {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.APICertificate, "the certificate of %s is not trusted: %w", s.URL, bad.Err).
			WithHint("set api.ca to the CA that signed it, and use a name that it lists in api.url")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		err = fmt.Errorf("%w at %s: %w", errNotSent, s.URL, op.Err)
	} else if ctx.Err() != nil {
		return master.Unresponsive(ctx.Err())
	}
	return fault.New(fault.MasterUnreachable, "%w", err).
		WithHint("check api.url, and that salt-api runs; --allow-down-masters lets apply and destroy go on without this master")
}

func (s *session) denied(low lowstate) error {
	permission := low.Function
	if low.Client != "local" {
		permission = fmt.Sprintf("{'@%s': [%s]}", low.Client, low.Function)
	}
	return fault.New(fault.APIRefused, "salt-api does not let %s run %s", s.Username, low.Function).
		WithHint("add to the master's configuration, then restart salt-master and salt-api: %s", s.grant(permission))
}

func (s *session) grant(permission string) string {
	return fmt.Sprintf("external_auth: {%s: {%s: [%s]}}", s.Eauth, s.Username, permission)
}

// wheel also fails for a function that failed behind a status of 200.
func (s *session) wheel(ctx context.Context, low lowstate, repeatable bool, result any) error {
	low.Client = "wheel"
	var reply struct {
		Data struct {
			Success bool
			Return  json.RawMessage
		}
	}
	if err := s.call(ctx, low, repeatable, &reply); err != nil {
		return err
	}
	if !reply.Data.Success || json.Unmarshal(reply.Data.Return, result) != nil {
		var said string
		_ = json.Unmarshal(reply.Data.Return, &said) // A failure's text is a traceback.
		return fault.Script(fault.MasterFailed, "run "+low.Function, text.LastLines(said, 1))
	}
	return nil
}
