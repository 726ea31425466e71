package packages

import (
	"saltstrap/internal/model"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

// resume takes up a change of version that an earlier run fetched and began. It reports whether there is one.
func (p *planner) resume() bool {
	host := p.host
	if !p.want.Unfinished || host.Kept == "" || host.Installed == host.Kept && !host.Broken {
		return false
	}
	if p.Way.Kept = true; host.KeptPackages {
		p.Way.Back = host.Kept
	}
	if host.Installed == "" {
		p.From = host.Kept
	}
	return true
}

// decideWayBack has the packages of both versions fetched before a minion in use is touched.
func (p *planner) decideWayBack() error {
	if p.From == "" || !p.want.InUse {
		return nil
	}
	p.noteCosts()
	if !p.Way.Kept {
		p.Way = model.UpgradeWay{Fetch: true, Kept: true, Back: p.From}
		if !p.findFormer() {
			p.Way.Back = ""
		}
	}
	if p.Way.Back == "" {
		p.note("there is no way back: the packages of salt-minion %s cannot be had from %s", p.From, p.Source.Name)
	}
	return nil
}

// findFormer reports whether the installed packages can be had again.
func (p *planner) findFormer() bool {
	source := p.Source
	switch {
	case source.Format == model.Deb, source.Format == model.Onedir:
		return true // The host packs up what it has.
	case source.Minion != nil:
		minion, base := source.Files.Release(model.MinionPackage, p.From), source.Files.Release("salt", p.From)
		if minion != nil && base != nil {
			p.Way.Files = model.PackageFiles{minion, base}
		}
		return p.Way.Files != nil
	case source.Format == model.APK, p.host.Unobtainable == p.From,
		source.Repository.IsOfficial() && saltversion.Compare(p.From, saltrepo.OldestMajor) < 0:
		return false
	}
	p.Way.Download = true
	return true
}

func (p *planner) noteCosts() {
	switch python := pythonOf(p.To.Pin); {
	case p.host.Modules == "" || python == p.host.Python:
	case python == "":
		p.note("if Salt %s comes with another Python than %s, these salt-pip modules are copied for it: %s",
			p.To, p.host.Python, p.host.Modules)
	default:
		p.note("Salt %s comes with Python %s, and gets a copy of the salt-pip modules of Python %s: %s",
			p.To, python, p.host.Python, p.host.Modules)
	}
}

// pythonOf returns the Python in Salt's own builds of a version, or "" if that is not known.
func pythonOf(version string) string {
	switch major := saltversion.Major(version); {
	case major == "3008":
		return "3.14"
	case major != "3006" || saltversion.IsMajor(version):
		return ""
	case saltversion.Compare(version, "3006.27") < 0:
		return "3.10"
	}
	return "3.11"
}
