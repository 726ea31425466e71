package install

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/bootstrap/internal/install/upstream"
	"saltstrap/internal/fault"
	"saltstrap/internal/saltversion"
)

// Request says which Salt a host should have, and from where.
type Request struct {
	// Version is the user's pin: a major, a release, X.Y-N, or empty.
	Version string
	// MasterVersion is the oldest master's. With no pin a new host gets it, or
	// else the newest below it, and an installed minion is left as it is.
	MasterVersion string

	// Directory comes before HostSources, and that before Mirror.
	Directory   *Directory
	HostSources bool
	// Proxy may hold a password.
	Mirror, Proxy string
	SkipTLSVerify bool

	// UpgradeSystem and ExtraPackages apply only along with an install of the minion.
	UpgradeSystem bool
	ExtraPackages []string
	// TmpDir is the prefix of the directory that holds packages on the host, or empty.
	TmpDir string
}

// packageName also admits name=version, and nothing that a manager takes for an option or a removal.
var packageName = regexp.MustCompile(`^\w([\w.+:=~@-]*[\w+])?$`)

// Plan decides what a host needs, without I/O. It returns nil if that is nothing,
// and an error for all that is known to be impossible.
func Plan(system System, request Request) (*Job, error) {
	job := newJob(system, request)
	if system.Installed == "" || request.Version != "" && !saltversion.Matches(request.Version, system.Installed) {
		for _, step := range []func() error{job.checkRequest, job.checkSystem, job.decideVersion, job.decideSource} {
			if err := step(); err != nil {
				return nil, err
			}
		}
		return job, nil
	}
	job.work = job.finish
	switch {
	case system.Broken:
		job.Summary = "finish the interrupted install of salt-minion " + system.Installed
	case system.lacksService:
		job.Summary = "add a service for salt-minion " + system.Installed
	default:
		return nil, nil //nolint:nilnil // No job is the usual answer.
	}
	return job, nil
}

func (j *Job) checkRequest() error {
	for _, name := range j.request.ExtraPackages {
		if !packageName.MatchString(name) {
			return fault.New(fault.BadPackageName, "%q is not the name of a package", name).
				WithHint("give one name to each -p in script_args")
		}
	}
	if dir := j.request.TmpDir; dir != "" && !path.IsAbs(dir) {
		return fault.New(fault.BadTmpDir, "tmp_dir %q is not an absolute path", dir).WithHint("begin it with /")
	}
	if proxy := j.request.Proxy; proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		parsed, err := url.Parse(proxy)
		if err != nil || parsed.Hostname() == "" || strings.ContainsAny(parsed.Host, `"<>;`) ||
			strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
			return fault.New(fault.BadProxy, "the proxy is not a URL").
				WithHint("write it as http://USER:PASSWORD@HOST:PORT, with %%-escapes for / ? # and %% in the password")
		}
		j.proxy = &url.URL{Scheme: parsed.Scheme, User: parsed.User, Host: parsed.Host}
	}
	return nil
}

func (j *Job) checkSystem() error {
	s := j.system
	switch {
	case s.kernel != "":
		return j.unsupported("saltstrap installs Salt on Linux only")
	case s.origin == fromOther:
		return fault.New(fault.UnmanagedMinion, "salt-minion %s was not installed from a package, so it cannot be changed to %s", s.Installed, j.request.Version).
			WithHint("remove that installation, keeping /etc/salt, or drop the version pin")
	case s.Manager == "" && (j.request.UpgradeSystem || len(j.request.ExtraPackages) > 0):
		return j.unsupported("-U and -p need apt, dnf, yum, zypper or apk")
	}
	return nil
}

func (j *Job) unsupported(why string) error {
	return fault.New(fault.UnsupportedSystem, "%s: %s", j.system.describe(), why).
		WithHint("install salt-minion by other means or with your own script:, and saltstrap will do the rest")
}

// decideVersion keeps to the version of a master on the same host, whose files the minion shares.
func (j *Job) decideVersion() error {
	j.want = saltversion.Want{Pin: j.request.Version}
	if saltversion.Valid(j.request.MasterVersion) {
		j.want.Ceiling = j.request.MasterVersion
	}
	shared := saltversion.Clean(j.system.shared)
	if shared == "" {
		return nil
	}
	if _, fits := j.want.Choose([]string{shared}); !fits {
		return fault.New(fault.VersionConflict, "other parts of Salt on the host are at %s, and salt-minion %s would change them too", shared, j.want).
			WithHint("use --salt-version %s for this host, or change those packages first", shared)
	}
	j.want.Pin = shared
	return nil
}

func (j *Job) decideSource() error {
	format := j.system.format()
	switch {
	case j.request.Directory != nil:
		return j.planDirectory()
	case j.request.HostSources && j.system.Manager == "":
		return j.unsupported("-r needs apt, dnf, yum, zypper or apk")
	case j.request.HostSources && format == pkgfile.Onedir:
		return fault.New(fault.VersionUnavailable, "salt-minion %s came from a onedir tarball, which the host's own sources cannot replace", j.system.Installed).
			WithHint("drop -r from script_args, or use --packages")
	case j.request.HostSources, format == pkgfile.APK:
		j.source, j.work = "the host's own sources", j.installFromSource
		j.summarise(j.wanted(), "")
		return nil
	case !j.system.runsSaltBuilds():
		return j.unsupported("Salt is built only for glibc on amd64 and arm64; if the distribution has it, put -r in script_args")
	}
	return j.planRepository(format)
}

func (j *Job) planRepository(format pkgfile.Format) (err error) {
	if j.repository, err = upstream.At(j.request.Mirror); err != nil {
		return err
	}
	newest := cmp.Or(j.want.Pin, j.want.Ceiling, upstream.OldestMajor)
	if j.repository.IsOfficial() && saltversion.Compare(saltversion.Major(newest), upstream.OldestMajor) < 0 {
		return fault.New(fault.VersionUnavailable, "Salt's repository has no salt-minion %s; it offers %s and later", j.want, upstream.OldestMajor).
			WithHint("name a version that it offers with --salt-version, or bring older packages with --packages")
	}
	authenticated := j.repository.IsHTTPS() && !j.request.SkipTLSVerify
	j.source, j.keyURL = j.repository.String(), j.repository.MirrorKey(authenticated)
	note := ""
	switch {
	case format != pkgfile.Onedir:
		j.work, j.AddsRepository = j.installFromSource, true
	case authenticated:
		j.work, note = j.installPublishedTarball, " (onedir tarball)"
	default:
		j.work, note = j.installPublishedTarball, " (onedir tarball, UNVERIFIED: it has no signature, and no certificate is checked)"
	}
	j.summarise(j.wanted(), note)
	return nil
}

// planDirectory prefers a native package, and keeps a tarball in reserve for a
// host that turns out to have no way to get that package's dependencies.
func (j *Job) planDirectory() error {
	j.source = j.request.Directory.path
	j.shelf = j.request.Directory.shelf(j.system, j.system.format())
	var tarballs shelf
	if j.system.takesTarball() {
		tarballs = j.request.Directory.shelf(j.system, pkgfile.Onedir)
	}
	if j.system.format() == pkgfile.Onedir {
		j.shelf = nil
	}
	offers := append(j.shelf.offers(), tarballs.offers()...)
	chosen, found := j.want.Choose(offers)
	if !found {
		return upstream.Lacks(j.source, "salt-minion for "+j.system.describe()+" in version", j.want, offers)
	}
	j.minion, j.tarball = j.shelf.release(minionPackage, chosen), tarballs.release(minionPackage, chosen)
	note := ""
	switch {
	case j.minion == nil:
		j.work, note = j.installLocalTarball, " (onedir tarball)"
	case j.tarball != nil:
		j.work, note = j.installFiles, " (its onedir tarball if dependencies are out of reach)"
	default:
		j.work = j.installFiles
	}
	j.summarise(saltversion.Clean(chosen), note)
	return j.checkBase()
}

// checkBase refuses a minion package that lies there without the package that holds its code.
func (j *Job) checkBase() error {
	if j.minion == nil || j.system.base == j.minion.Version {
		return nil
	}
	base := baseOf(j.minion)
	if base == "" || j.shelf.release(base, j.minion.Version) != nil {
		return nil
	}
	return fault.New(fault.MissingDependency, "%s needs %s %s, which is not in %s", j.minion.Path, base, j.minion.Version, j.source).
		WithHint("fill the directory with: saltstrap bundle --salt-version %s %s", saltversion.Clean(j.minion.Version), j.source)
}

func (j *Job) wanted() string {
	if j.want == (saltversion.Want{}) {
		return "(newest)"
	}
	return j.want.String()
}

func (j *Job) summarise(target, note string) {
	action := "install salt-minion"
	if installed := j.system.Installed; installed != "" {
		action = "upgrade salt-minion " + installed + " to"
		if saltversion.ComparePackages(target, installed) < 0 {
			action = "downgrade salt-minion " + installed + " to"
		}
	}
	j.Summary = fmt.Sprintf("%s %s from %s%s", action, target, j.source, note)
	if extras := j.request.ExtraPackages; len(extras) > 0 {
		j.Summary += ", with " + strings.Join(extras, ", ")
	}
	if j.request.UpgradeSystem {
		j.Summary += ", after upgrading the system"
	}
}
