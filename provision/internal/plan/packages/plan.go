// Package packages decides which Salt a host gets, and from where. It does no I/O.
package packages

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltversion"
)

// lockWait outlasts the unattended upgrade of a freshly booted host.
const lockWait = 10 * time.Minute

// packageName also admits name=version, and nothing that a manager takes for an option or a removal.
var packageName = regexp.MustCompile(`^\w([\w.+:=~@-]*[\w+])?$`)

// Want is what the operator asked for.
type Want struct {
	model.Install
	// Directory is --packages, or nil.
	Directory *model.PackageDirectory
	// MasterVersion is the oldest master's, or empty. With no version named, a new
	// host gets it, or else the newest below it.
	MasterVersion string
	// AllowNewer lets the masters' own line mean its newest release, even if theirs is older.
	AllowNewer bool
	// InUse is set for a minion that is enrolled, and Unfinished while its journal shows a change that was not proven.
	InUse, Unfinished bool
}

// planner fills in a change.
type planner struct {
	want Want
	host model.PackageFacts
	model.PackageChange
}

// Plan decides what a host needs. The error covers all that is known to be impossible.
func Plan(want Want, host model.PackageFacts) (model.PackageChange, error) {
	p := planner{want, host, model.PackageChange{From: host.Installed, LockWait: lockWait, TouchesMinion: true}}
	p.Discard = !p.resume() && host.Leftover
	p.settleVersion()
	switch {
	case host.Installed == "" && p.Way.Back != "" && (p.want.Version == "" || saltversion.Matches(p.want.Version, p.Way.Back)):
		p.Summary, p.Way.Revert = "undo the interrupted change from salt-minion "+p.Way.Back, true
	case host.Installed == "" || p.want.Version != "" && !saltversion.Matches(p.want.Version, host.Installed):
		for _, decide := range []func() error{p.checkOptions, p.checkSystem, p.decideVersion, p.decideSource, p.checkTree, p.decideWayBack} {
			if err := decide(); err != nil {
				return model.PackageChange{}, err
			}
		}
	case host.Broken:
		p.Summary = "finish the interrupted install of salt-minion " + host.Installed
	case host.LacksService:
		p.Summary = "add a service for salt-minion " + host.Installed
	case host.OldSources:
		p.Summary, p.TouchesMinion = "rewrite saltstrap's source and pin, which clash with those of Salt's install guide", false
	case p.Discard:
		p.Summary, p.TouchesMinion = "remove the packages that an interrupted change of version left", false
	default:
		return model.PackageChange{Notes: p.Notes, Way: p.Way}, nil
	}
	return p.PackageChange, nil
}

func (p *planner) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// settleVersion leaves in want.Version the version that the host must have, if any.
func (p *planner) settleVersion() {
	switch want := &p.want; {
	case want.FollowMaster && saltversion.Valid(want.MasterVersion):
		want.Version = saltversion.Clean(want.MasterVersion)
	case want.Version == "" && p.host.Installed == "":
		want.Version = p.From // An interrupted change is undone.
	case want.FollowMaster:
		p.note("the version does not follow the masters in this run, since theirs is not known")
	case want.VersionFromArgs && !saltversion.Matches(want.Version, p.From) && saltversion.ComparePackages(want.Version, p.From) < 0:
		p.note("salt-minion %s stays: script_args asks for %s, but never downgrades; saltstrap.version or --salt-version %[2]s does",
			p.From, want.Version)
		want.Version = ""
	}
}

// checkTree keeps a tarball off any tree that is not ours, and packages off one that no package owns.
func (p *planner) checkTree() error {
	if !p.host.ForeignTree || p.Source.Format != model.Onedir && (p.host.Base != "" || p.host.Broken) {
		return nil
	}
	return fault.New(fault.UnmanagedMinion,
		"/opt/saltstack/salt holds Salt that saltstrap did not put there, or that a master uses, and an install would replace it").
		WithHint("install or change salt-minion the way that the rest of Salt was installed; saltstrap then adopts it")
}

func (p *planner) checkOptions() error {
	p.Options = p.want.Install
	for _, name := range p.want.ExtraPackages {
		if !packageName.MatchString(name) {
			return fault.New(fault.BadPackageName, "%q is not the name of a package", name).
				WithHint("give one name to each -p in script_args")
		}
	}
	if dir := p.want.TmpDir; dir != "" && !path.IsAbs(dir) {
		return fault.New(fault.BadTmpDir, "tmp_dir %q is not an absolute path", dir).WithHint("begin it with /")
	}
	if proxy := string(p.want.Proxy); proxy != "" {
		if !strings.Contains(proxy, "://") {
			proxy = "http://" + proxy
		}
		parsed, err := url.Parse(proxy)
		if err != nil || parsed.Hostname() == "" || strings.ContainsAny(parsed.Host, `"<>;`) ||
			strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
			return fault.New(fault.BadProxy, "the proxy is not a URL").
				WithHint("write it as http://USER:PASSWORD@HOST:PORT, with %%-escapes for / ? # and %% in the password")
		}
		p.Options.Proxy = model.Secret((&url.URL{Scheme: parsed.Scheme, User: parsed.User, Host: parsed.Host}).String())
	}
	return nil
}

func (p *planner) checkSystem() error {
	switch {
	case p.host.Kernel != "":
		return p.unsupported("saltstrap installs Salt on Linux only")
	case p.host.Origin == model.FromOther:
		return fault.New(fault.UnmanagedMinion,
			"salt-minion %s was not installed by a package manager that saltstrap drives, so it cannot be changed to %s", p.From, p.want.Version).
			WithHint("remove that installation, keeping /etc/salt, or drop the version pin")
	case p.host.Manager == "" && p.host.Base != "":
		return p.unsupported("Salt " + saltversion.Clean(p.host.Base) + " is installed from packages, which a tarball must not replace")
	case p.host.Manager == "" && (p.want.UpgradeSystem || len(p.want.ExtraPackages) > 0):
		return p.unsupported("-U and -p need apt, dnf, yum, zypper or apk")
	}
	return nil
}

func (p *planner) unsupported(why string) error {
	return fault.New(fault.UnsupportedSystem, "%s: %s", p.system(), why).
		WithHint("install salt-minion by other means or with your own script:, and saltstrap will do the rest")
}

func (p *planner) system() string {
	return strings.Join(strings.Fields(p.host.Kernel+" "+p.host.OS+" "+p.host.Release+" on "+p.host.Arch), " ")
}

// decideVersion keeps to the version of a master on the same host, whose files the minion shares.
func (p *planner) decideVersion() error {
	p.To.Pin = p.want.Version
	p.PinRelease = p.want.Version != "" && !saltversion.IsMajor(p.want.Version)
	mastersLine := p.To.Pin == saltversion.Major(p.want.MasterVersion) && !p.want.AllowNewer
	if saltversion.Valid(p.want.MasterVersion) && (p.To.Pin == "" || mastersLine) {
		p.To.Ceiling = p.want.MasterVersion
	}
	// Mending an interrupted install must not take the host further than that install would have.
	if listed := p.host.Listed; p.To.Pin == "" && listed != "" && p.host.Broken {
		if p.To.Ceiling == "" || saltversion.Compare(listed, p.To.Ceiling) < 0 {
			p.To.Ceiling, p.To.CeilingOf = listed, "the interrupted install"
		}
	}
	shared := saltversion.Clean(p.host.Shared)
	if shared == "" {
		return nil
	}
	if _, fits := p.To.Choose([]string{shared}); !fits {
		return fault.New(fault.VersionConflict, "other parts of Salt on the host are at %s, and salt-minion %s would change them too",
			shared, p.To).
			WithHint("use --salt-version %s for this host, or change those packages first", shared)
	}
	p.To = saltversion.Want{Pin: shared}
	return nil
}

func (p *planner) summarise(note string) {
	action, target := "install salt-minion", p.To.String()
	if p.To == (saltversion.Want{}) {
		target = "(newest)"
	}
	if p.From != "" {
		action = "upgrade salt-minion " + p.From + " to"
		if saltversion.ComparePackages(target, p.From) < 0 {
			action = "downgrade salt-minion " + p.From + " to"
		}
	}
	p.Summary = fmt.Sprintf("%s %s from %s%s", action, target, p.Source.Name, note)
	if extras := p.want.ExtraPackages; len(extras) > 0 {
		p.Summary += ", with " + strings.Join(extras, ", ")
	}
	if p.want.UpgradeSystem {
		p.Summary += ", after upgrading the system"
	}
}
