// Package upstream fetches and verifies files from Salt's repository or a mirror.
package upstream

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	_ "embed"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"saltstrap/internal/fault"
)

const (
	maxDocument = 64 << 20
	maxPackage  = 2 << 30
	maxSilence  = time.Minute
)

// Key is the Salt Project's packaging key. It is built in so that neither the
// network nor a host's tools decide what is trusted.
//
//go:embed salt-project.asc
var Key string

// ErrNotFound marks a file that a repository does not have.
var ErrNotFound = errors.New("not found")

// NotFound is the error for a URL that holds nothing of use.
func NotFound(url string) error {
	return fault.New(fault.SourceUnreachable, "%s: %w", url, ErrNotFound).
		WithHint("check the mirror's address, and name an exact release with --salt-version")
}

// UntrustedHint goes with the code "bad-signature".
const UntrustedHint = "the source is damaged, half synchronised or signed by another key; " +
	"a mirror's own key counts only over https, without -I"

// Untrusted is the error for a file that fails verification.
func Untrusted(format string, args ...any) error {
	return fault.New(fault.BadSignature, format, args...).WithHint(UntrustedHint)
}

// Client downloads on this machine, through the proxy that its environment names.
type Client struct{ SkipTLSVerify bool }

// Get is a Getter.
func (c Client) Get(ctx context.Context, url string) ([]byte, error) {
	var body bytes.Buffer
	err := c.copy(ctx, &body, url, maxDocument)
	return body.Bytes(), err
}

// Download copies a package to w, unverified.
func (c Client) Download(ctx context.Context, w io.Writer, url string) error {
	return c.copy(ctx, w, url, maxPackage)
}

// CheckSum fails unless what came from a URL has the given SHA-256 sum.
func CheckSum(content io.Reader, url, sum string) error {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return Untrusted("%s does not match its published checksum", url)
	}
	return nil
}

func (c Client) copy(ctx context.Context, w io.Writer, url string, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errors.New("the server went silent")) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return unreachable(url, err)
	}
	client := http.Client{Transport: &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		TLSClientConfig:    &tls.Config{InsecureSkipVerify: c.SkipTLSVerify},
		DisableKeepAlives:  true,
		DisableCompression: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return unreachable(url, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return NotFound(url)
	default:
		return unreachable(url, errors.New(response.Status))
	}
	size, err := io.Copy(w, io.LimitReader(watchedBody{response.Body, url, watchdog}, limit+1))
	if size > limit {
		return Untrusted("%s is larger than %d MiB", url, limit>>20)
	}
	return err
}

// watchedBody holds a watchdog off for as long as data arrives.
type watchedBody struct {
	body     io.Reader
	url      string
	watchdog *time.Timer
}

func (w watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.watchdog.Reset(maxSilence)
	if err != nil && !errors.Is(err, io.EOF) {
		err = unreachable(w.url, err)
	}
	return n, err
}

func unreachable(url string, err error) error {
	return fault.New(fault.SourceUnreachable, "this machine cannot download %s: %w", url, err).
		WithHint("check the address, and set https_proxy if this machine needs a proxy")
}
