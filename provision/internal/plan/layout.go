package plan

import (
	"cmp"
	"path"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltversion"
	"saltstrap/internal/saltyaml"
)

// pinsPKIDir reports whether our drop-in must say where the keys are. Debian's and Ubuntu's
// builds look elsewhere by default, and which build a host gets shows only after the install.
func (p *planner) pinsPKIDir(others saltconf.Config) bool {
	install := p.want.Host.Install
	unknownBuild := p.host.Version == "" && p.host.Packages.Manager == "apt" && (install.HostSources || install.Script != nil)
	old, _ := saltyaml.Decode([]byte(p.host.Setup().DropIn))
	return others.Settings["pki_dir"] == nil &&
		(unknownBuild && p.host.Layout.DefaultPKIDir == model.SaltPKIDir || old["pki_dir"] == model.SaltPKIDir)
}

// checkKeyFiles refuses a plan after which the minion would not find its keys.
func (p *planner) checkKeyFiles() error {
	layout := p.host.Layout
	keyFile := path.Join(layout.PKIDir, "minion.pem")
	version := cmp.Or(p.change.To.Pin, p.host.Version)
	replacesBuild := p.change.Needed() && p.change.Source.Name != "" && !p.want.Host.Install.HostSources
	switch name := model.SignKeyName(p.setup.config); {
	case p.host.KeyLinked && p.newKey:
		p.Notes = append(p.Notes, keyFile+" is a symbolic link, and is replaced by a file; its target keeps the old key")
	case p.host.KeyLinked && saltversion.Valid(version) && saltversion.Compare(saltversion.Major(version), "3008") >= 0:
		return fault.New(fault.MinionConfig, "%s is a symbolic link, which Salt 3008 and later do not read", keyFile).
			WithHint("replace it with a copy of its target, or with a new key: saltstrap rekey %s", p.want.Host.ID)
	case replacesBuild && p.host.Version != "" && layout.DefaultPKIDir != model.SaltPKIDir && p.who.config.Settings["pki_dir"] == nil:
		return fault.New(fault.ConfigConflict, "the installed build of Salt keeps its keys in %s, where another build would not look",
			layout.DefaultPKIDir).
			WithHint("first set minion.pki_dir to %s and apply that, then change the version", layout.DefaultPKIDir)
	case p.setup.managed && p.setup.config.Bool("verify_master_pubkey_sign") && name != cmp.Or(layout.SignKeyName, name):
		return fault.New(fault.ConfigConflict, "master_sign_key_name would change from %s to %s, leaving the key behind",
			layout.SignKeyName, name).
			WithHint("set minion.master_sign_key_name to the name that you want")
	}
	return nil
}
