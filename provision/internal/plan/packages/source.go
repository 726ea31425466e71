package packages

import (
	"cmp"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// decideSource prefers a directory to the host's own sources, and those to a repository.
func (p *planner) decideSource() error {
	p.Source.Format = p.format()
	switch {
	case p.want.Directory != nil:
		return p.useDirectory()
	case p.want.HostSources && p.host.Manager == "":
		return p.unsupported("-r needs apt, dnf, yum, zypper or apk")
	case p.want.HostSources && p.Source.Format == model.Onedir:
		return fault.New(fault.VersionUnavailable,
			"salt-minion %s came from a onedir tarball, which the host's own sources cannot replace", p.From).
			WithHint("drop -r from script_args, or use --packages")
	case p.want.HostSources, p.Source.Format == model.APK:
		p.Source.Name = "the host's own sources"
		p.summarise("")
		return nil
	case !p.runsSaltBuilds():
		return p.unsupported("Salt is built only for glibc on amd64 and arm64; if the distribution has it, put -r in script_args")
	}
	return p.useRepository()
}

// format is the kind of package that the host's minion is, or would best be.
func (p *planner) format() model.PackageFormat {
	switch {
	case p.host.Origin == model.FromOnedir, p.host.Manager == "":
		return model.Onedir
	case p.host.Manager == "apt":
		return model.Deb
	case p.host.Manager == "apk":
		return model.APK
	}
	return model.RPM
}

// runsSaltBuilds reports whether the Salt Project's own binaries run on the host.
func (p *planner) runsSaltBuilds() bool {
	return !p.host.LacksGlibc && (p.host.Arch == "amd64" || p.host.Arch == "arm64")
}

func (p *planner) useRepository() error {
	repository, err := saltrepo.At(p.want.Mirror)
	if err != nil {
		return err
	}
	newest := cmp.Or(p.To.Pin, p.To.Ceiling, saltrepo.OldestMajor)
	if repository.IsOfficial() && saltversion.Compare(saltversion.Major(newest), saltrepo.OldestMajor) < 0 {
		return fault.New(fault.VersionUnavailable, "Salt's repository has no salt-minion %s; it offers %s and later", p.To, saltrepo.OldestMajor).
			WithHint("name a version that it offers with --salt-version, or bring older packages with --packages")
	}
	authenticated := repository.IsHTTPS() && !p.want.SkipTLSVerify
	p.Source.Name, p.Source.Repository, p.Source.KeyURL = repository.String(), repository, repository.MirrorKey(authenticated)
	switch {
	case p.Source.Format != model.Onedir:
		p.summarise("")
	case authenticated:
		p.summarise(" (onedir tarball)")
	default:
		p.summarise(" (onedir tarball, UNVERIFIED: it has no signature, and no certificate is checked)")
	}
	return nil
}

// useDirectory prefers a native package, and keeps a tarball in reserve for a
// host that turns out to have no way to get that package's dependencies.
func (p *planner) useDirectory() error {
	source := &p.Source
	source.Name = p.want.Directory.Path
	if source.Format != model.Onedir {
		source.Files = p.fitting(source.Format)
	}
	var tarballs model.PackageFiles
	// A tarball must overwrite no package's files.
	if p.runsSaltBuilds() && p.host.Base == "" && !p.host.ForeignTree && (p.From == "" || p.host.Origin == model.FromOnedir) {
		tarballs = p.fitting(model.Onedir)
	}
	offers := append(source.Files.Offers(), tarballs.Offers()...)
	chosen, found := p.To.Choose(offers)
	if !found {
		return saltrepo.Lacks(source.Name, "salt-minion for "+p.system()+" in version", p.To, offers)
	}
	p.To = saltversion.Want{Pin: saltversion.Clean(chosen)}
	source.Minion, source.Tarball = source.Files.Release(model.MinionPackage, chosen), tarballs.Release(model.MinionPackage, chosen)
	switch {
	case source.Minion == nil:
		source.Format = model.Onedir
		p.summarise(" (onedir tarball)")
		return nil
	case source.Tarball != nil:
		p.summarise(" (its onedir tarball if dependencies are out of reach)")
	default:
		p.summarise("")
	}
	return p.checkBase(source.Minion)
}

// fitting lists the directory's files that fit the host, the most specific first.
func (p *planner) fitting(format model.PackageFormat) (files model.PackageFiles) {
	major, _, _ := strings.Cut(p.host.Release, ".")
	for _, folder := range slices.Compact([]string{p.host.OS + "-" + p.host.Release, p.host.OS + "-" + major, ""}) {
		for _, file := range p.want.Directory.Folders[folder] {
			if file.Format == format && (file.Arch == p.host.Arch || file.Arch == model.AnyArch) {
				files = append(files, file)
			}
		}
	}
	return files
}

// checkBase refuses a minion package that lies there without the package that holds its code.
func (p *planner) checkBase(minion *model.PackageFile) error {
	for _, need := range minion.Needs {
		if base := need[0]; model.IsBasePackage(base) && p.host.Base != minion.Version && p.Source.Files.Release(base, minion.Version) == nil {
			return fault.New(fault.MissingDependency, "%s needs %s %s, which is not in %s", minion.Path, base, minion.Version, p.Source.Name).
				WithHint("fill the directory with: saltstrap bundle --salt-version %s %s", saltversion.Clean(minion.Version), p.Source.Name)
		}
	}
	return nil
}
