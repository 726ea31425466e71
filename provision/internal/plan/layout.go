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
func (a *applying) pinsPKIDir(others saltconf.Config) bool {
	install := a.want.Host.Install
	unknownBuild := a.host.Version == "" && a.host.Packages.Manager == "apt" && (install.HostSources || install.Script != nil)
	old, _ := saltyaml.Decode([]byte(a.host.Setup().DropIn))
	return others.Settings["pki_dir"] == nil && (unknownBuild && a.host.Layout.DefaultPKIDir == model.SaltPKIDir || old["pki_dir"] == model.SaltPKIDir)
}

// checkKeyFiles refuses a plan after which the minion would not find its keys.
func (a *applying) checkKeyFiles() error {
	layout := a.host.Layout
	keyFile := path.Join(layout.PKIDir, "minion.pem")
	version := cmp.Or(a.change.To.Pin, a.host.Version)
	replacesBuild := a.change.Needed() && a.change.Source.Name != "" && !a.want.Host.Install.HostSources
	switch name := model.SignKeyName(a.setup.config); {
	case a.host.KeyLinked && a.newKey:
		a.Notes = append(a.Notes, keyFile+" is a symbolic link, and is replaced by a file; its target keeps the old key")
	case a.host.KeyLinked && saltversion.Valid(version) && saltversion.Compare(saltversion.Major(version), "3008") >= 0:
		return fault.New(fault.MinionConfig, "%s is a symbolic link, which Salt 3008 and later do not read", keyFile).
			WithHint("replace it with a copy of its target, or with a new key: saltstrap rekey %s", a.want.Host.ID)
	case replacesBuild && a.host.Version != "" && layout.DefaultPKIDir != model.SaltPKIDir && a.who.config.Settings["pki_dir"] == nil:
		return fault.New(fault.ConfigConflict, "the installed build of Salt keeps its keys in %s, where another build would not look", layout.DefaultPKIDir).
			WithHint("first set minion.pki_dir to %s and apply that, then change the version", layout.DefaultPKIDir)
	case a.setup.managed && a.setup.config.Bool("verify_master_pubkey_sign") && name != cmp.Or(layout.SignKeyName, name):
		return fault.New(fault.ConfigConflict, "master_sign_key_name would change from %s to %s, leaving the key behind", layout.SignKeyName, name).
			WithHint("set minion.master_sign_key_name to the name that you want")
	}
	return nil
}
