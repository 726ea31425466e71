package install

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// job runs the steps of scripts/steps.sh for one change.
type job struct {
	model.PackageChange
	system model.PackageFacts
	runner posixsh.Runner
	// scratch is the directory for packages, which the step that uses them removes.
	scratch string
	// fetching stops short of the install.
	fetching  bool
	interrupt <-chan struct{}
}

func newJob(runner posixsh.Runner, system model.PackageFacts, change model.PackageChange) *job {
	j := &job{PackageChange: change, system: system, runner: runner, scratch: stateDir}
	if dir := change.Options.TmpDir; dir != "" {
		// Others may be able to write there, so the name must not be guessable.
		j.scratch = dir + "-saltstrap-" + rand.Text()
	}
	return j
}

// Run does the work and checks the installed version. It is safe to repeat, also after a kill. Closing
// interrupt ends a wait for a lock. Some of Salt's packages start the minion themselves, so one that must not run has to be blocked.
func Run(
	ctx context.Context, runner posixsh.Runner, system model.PackageFacts, change model.PackageChange, interrupt <-chan struct{},
) error {
	j := newJob(runner, system, change)
	j.interrupt = interrupt
	if change.Way.Fetch {
		j.scratch = stateDir
		return j.installKept(ctx, "install_fetched")
	}
	if err := j.tidy(ctx); err != nil {
		return err
	}
	switch {
	case !change.TouchesMinion:
		return nil
	case change.Way.Revert:
		return Revert(ctx, runner, system, change)
	case change.Source.Name == "":
		return j.change(ctx, "finish", change.From, nil)
	}
	return j.install(ctx)
}

// tidy clears what earlier runs and releases left.
func (j *job) tidy(ctx context.Context) (err error) {
	if j.Discard {
		_, err = j.step(ctx, "discard", nil)
	}
	if j.system.OldSources && err == nil {
		_, err = j.step(ctx, "mend", nil)
	}
	return err
}

func (j *job) install(ctx context.Context) error {
	switch source := j.Source; {
	case source.Minion != nil:
		return j.installFiles(ctx)
	case source.Tarball != nil:
		return j.installLocalTarball(ctx)
	case source.Format == model.Onedir:
		return j.installPublishedTarball(ctx)
	}
	return j.installFromSource(ctx)
}

// installFromSource asks the source what it has before configuring anything, so
// that a missing version or a bad signature leaves the host as it was.
func (j *job) installFromSource(ctx context.Context) error {
	source, err := j.sourceVars(ctx)
	if err != nil {
		return err
	}
	answer, err := j.step(ctx, "source", j.versionVars(j.To.Exact(), source))
	if err != nil {
		return err
	}
	if chosen := answer.all("chosen"); chosen != nil && j.fetching {
		return nil
	} else if chosen != nil {
		return answer.expectInstalled(chosen[0])
	}
	offers := answer.all("offer")
	chosen, found := j.To.Choose(offers)
	if !found {
		// The host's sources may lack the version only because they could not be refreshed.
		if err := answer.known(); err != nil {
			return err
		}
		return saltrepo.Lacks(j.Source.Name, model.MinionPackage, j.To, offers)
	}
	if key := strings.Join(answer.all("key"), "\n"); key != "" {
		source["keys"] += key + "\n"
	}
	return j.change(ctx, "install", chosen, source)
}

func (j *job) sourceVars(ctx context.Context) (vars, error) {
	source := vars{"best": j.To.Exact()}
	if j.Source.Repository == "" {
		return source, nil
	}
	source["repository"], source["keys"] = j.Source.Repository.RPMs(), upstream.Key
	if j.Source.Format == model.Deb {
		source["repository"] = j.Source.Repository.Debs()
	}
	if j.Source.KeyURL == "" || j.system.Downloader != "" {
		source["key_url"] = j.Source.KeyURL
		return source, nil
	}
	// A mirror that keeps Salt's signatures has no key of its own, so doing without is no error.
	if key, err := j.client().Get(ctx, j.Source.KeyURL); err == nil && strings.HasPrefix(string(key), "-----BEGIN PGP PUBLIC KEY BLOCK") {
		source["keys"] += strings.TrimSpace(string(key)) + "\n"
	}
	return source, ctx.Err()
}

func (j *job) client() upstream.Client {
	return upstream.Client{SkipTLSVerify: j.Options.SkipTLSVerify}
}

// versionVars adds to extra what a step needs to install a version.
func (j *job) versionVars(version string, extra vars) vars {
	pin := saltversion.Major(version)
	if j.PinRelease {
		pin = saltversion.Clean(version)
	}
	all := vars{
		"version": version, "pin": pin,
		"downgrade": flag(saltversion.ComparePackages(version, j.system.Installed) < 0),
	}
	maps.Copy(all, extra)
	return all
}

const purgeLockWait = 10 * time.Minute

// Purge removes the minion's packages or tarball, and a service that saltstrap
// wrote. It keeps what another part of Salt needs, and is safe to repeat. With
// removeRepository, the repository, key and pin that saltstrap added go too.
func Purge(ctx context.Context, runner posixsh.Runner, system model.PackageFacts, removeRepository bool) error {
	if system.Origin == model.FromOther {
		return fault.New(fault.UnmanagedMinion,
			"salt-minion %s was not installed by a package manager that saltstrap drives, so it cannot be purged", system.Installed).
			WithHint("remove it the way that it was installed")
	}
	managed := system.Manager != ""
	_, err := newJob(runner, system, model.PackageChange{LockWait: purgeLockWait}).step(ctx, "purge", vars{
		"purge_packages":   flag(managed),
		"purge_repository": flag(managed && removeRepository),
	})
	return err
}

// outOfReach reports whether an install failed for want of something to download.
func outOfReach(err error) bool {
	return errors.Is(err, upstream.ErrNotFound) || fault.Is(err, fault.MissingDependency) || fault.Is(err, fault.SourceUnreachable)
}
