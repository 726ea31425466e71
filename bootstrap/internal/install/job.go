package install

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltversion"
)

// defaultLockWait outlasts the unattended upgrade of a freshly booted host.
const defaultLockWait = 10 * time.Minute

// Job is the work that one host needs.
type Job struct {
	// Summary describes the work in one line, for the plan.
	Summary string
	// AddsRepository says that Run may leave a repository, its key and a pin on the host.
	AddsRepository bool

	system   System
	request  Request
	work     func(context.Context, host) error
	want     saltversion.Want
	proxy    *url.URL
	lockWait time.Duration
	// source names where the packages come from, in messages.
	source string
	// repository is empty unless the source is Salt's repository or a mirror.
	repository upstream.Repository
	// keyURL is empty unless a key that the mirror publishes is to be trusted.
	keyURL string
	// shelf, minion and tarball are what a Directory has for this host.
	shelf           shelf
	minion, tarball *pkgfile.Package
}

func newJob(system System, request Request) *Job {
	return &Job{system: system, request: request, lockWait: defaultLockWait}
}

// Run does the work and checks the installed version. It is safe to repeat, also
// after a kill, and it does not start the minion.
func (j *Job) Run(ctx context.Context, runner posixsh.Runner) error {
	return j.work(ctx, j.on(runner))
}

func (j *Job) finish(ctx context.Context, h host) error {
	return h.change(ctx, "finish", j.system.Installed, nil)
}

// installFromSource asks the source what it has before configuring anything, so
// that a missing version or a bad signature leaves the host as it was.
func (j *Job) installFromSource(ctx context.Context, h host) error {
	source, err := j.sourceVars(ctx)
	if err != nil {
		return err
	}
	answer, err := h.step(ctx, "source", j.versionVars(j.want.Exact(), source))
	if err != nil {
		return err
	}
	if chosen := answer.all("chosen"); chosen != nil {
		return answer.expectInstalled(chosen[0])
	}
	offers := answer.all("offer")
	chosen, found := j.want.Choose(offers)
	if !found {
		// The host's sources may lack the version only because they could not be refreshed.
		if err := answer.known(); err != nil {
			return err
		}
		return upstream.Lacks(j.source, minionPackage, j.want, offers)
	}
	if key := strings.Join(answer.all("key"), "\n"); key != "" {
		source["keys"] += key + "\n"
	}
	return h.change(ctx, "install", chosen, source)
}

func (j *Job) sourceVars(ctx context.Context) (vars, error) {
	source := vars{"best": j.want.Exact()}
	if j.repository == "" {
		return source, nil
	}
	source["repository"], source["keys"] = j.repository.RPMs(), upstream.Key
	if j.system.format() == pkgfile.Deb {
		source["repository"] = j.repository.Debs()
	}
	if j.keyURL == "" || j.system.downloader != "" {
		source["key_url"] = j.keyURL
		return source, nil
	}
	// A mirror that keeps Salt's signatures has no key of its own, so doing without is no error.
	if key, err := j.client().Get(ctx, j.keyURL); err == nil && strings.HasPrefix(string(key), "-----BEGIN PGP PUBLIC KEY BLOCK") {
		source["keys"] += strings.TrimSpace(string(key)) + "\n"
	}
	return source, ctx.Err()
}

func (j *Job) client() upstream.Client {
	return upstream.Client{SkipTLSVerify: j.request.SkipTLSVerify}
}

// versionVars adds to extra what a step needs to install a version.
func (j *Job) versionVars(version string, extra vars) vars {
	all := vars{
		"version": version, "pin": j.pin(version),
		"downgrade": flag(saltversion.ComparePackages(version, j.system.Installed) < 0),
	}
	maps.Copy(all, extra)
	return all
}

// pin is what the host's own updates are held to: the release if the user named
// one, and otherwise the major, so that fixes arrive.
func (j *Job) pin(chosen string) string {
	if j.request.Version == "" || saltversion.IsMajor(j.request.Version) {
		return saltversion.Major(chosen)
	}
	return saltversion.Clean(chosen)
}

// Purge removes the minion's packages or tarball, and a service that saltstrap
// wrote. It keeps what another part of Salt needs, and is safe to repeat. With
// removeRepository, the repository, key and pin that saltstrap added go too.
func Purge(ctx context.Context, runner posixsh.Runner, system System, removeRepository bool) error {
	if system.origin == fromOther {
		return fault.New(fault.UnmanagedMinion, "salt-minion %s was not installed from a package, so it cannot be purged", system.Installed).
			WithHint("remove it the way that it was installed")
	}
	managed := system.Manager != ""
	_, err := newJob(system, Request{}).on(runner).step(ctx, "purge", vars{
		"purge_packages":   flag(managed),
		"purge_repository": flag(managed && removeRepository),
	})
	return err
}

// outOfReach reports whether an install failed for want of something to download.
func outOfReach(err error) bool {
	return errors.Is(err, upstream.ErrNotFound) || fault.Is(err, fault.MissingDependency) || fault.Is(err, fault.SourceUnreachable)
}
