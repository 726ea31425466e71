package bootstrap

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"saltstrap/internal/model"
	"saltstrap/internal/saltconf"
)

const (
	configFile    = "/etc/salt/minion"
	masterFile    = "/etc/salt/master"
	dropInFile    = "/etc/salt/minion.d/saltstrap.conf"
	grainsFile    = "/etc/salt/grains"
	journalFile   = "/var/lib/saltstrap/journal.json"
	recoveredFile = "/var/lib/saltstrap/recovered"
	blockFile     = "/etc/salt/minion.d/saltstrap-block.conf"
	syndicBlock   = "/etc/salt/minion.d/saltstrap-block-syndic.conf"
	defaultIDFile = "/etc/salt/minion_id"
	// lockFile is on a memory file system, so that a full disk cannot keep us out.
	lockFile = "/run/saltstrap/lock"
	// The minion rewrites scheduleFile by itself, from its other files and at run time.
	scheduleFile = "/etc/salt/minion.d/_schedule.conf"
)

// keyFiles says where a look at the host reads the minion's identity.
type keyFiles struct{ pkiDir, signKeyName, idFile string }

func (k keyFiles) signKey() string { return path.Join(k.pkiDir, k.signKeyName+".pub") }

// vars tells a script about the minion's files and user, and adds the script's own.
func (h *Host) vars(own map[string]string) map[string]string {
	vars := map[string]string{
		"pki_dir": h.keys.pkiDir, "sign_key_file": h.keys.signKey(), "id_file": h.keys.idFile, "drop_in_file": dropInFile,
		"minion_user": cmp.Or(configuredUser(h.config), h.serviceUser),
		"log_file":    logFile(h.config, "log_file", "minion"),
		"cache_dir":   h.facts.PathFor(h.config, "cachedir", "/var/cache/salt/minion"),
	}
	maps.Copy(vars, own)
	return vars
}

func configuredUser(config saltconf.Config) string { return unlessRoot(config.String("user", "")) }

func unlessRoot(user string) string {
	if user == "root" || user == "0" {
		return ""
	}
	return user
}

func logFile(config saltconf.Config, setting, name string) string {
	file := config.String(setting, path.Join(config.String("log_dir", "/var/log/salt"), name))
	if file, isURL := strings.CutPrefix(file, "file://"); isURL {
		return file
	}
	if dir := config.String("log_dir", ""); !path.IsAbs(file) {
		file = path.Join(dir, file)
	}
	return model.UnderRoot(config, file)
}
