package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltyaml"
)

const (
	dropInHeader = "# Written by saltstrap, which will overwrite any change. Edit the map instead.\n"
	// secretsHeader also makes the file private, through saltconf.MentionsSecret.
	secretsHeader = "# It holds secrets.\n"
	grainPrefix   = "grains."
	cloudGrain    = "salt-cloud"
)

// quickFailover lets a minion notice in about 10 s that its master's link is cut.
// With Salt's defaults that takes over five minutes.
var quickFailover = map[string]any{
	"master_alive_interval": json.Number("5"),
	"tcp_keepalive_idle":    json.Number("5"),
	"tcp_keepalive_intvl":   json.Number("2"),
	"tcp_keepalive_cnt":     json.Number("3"),
	"retry_dns":             json.Number("0"),
}

// setupDecision is the configuration that the host is to have.
type setupDecision struct {
	// managed is set when the configuration is brought in line with the map. With leftToStates, enrol-only forbids that.
	managed, leftToStates bool
	files                 model.Setup
	// config is the effective configuration with those files in place.
	config  saltconf.Config
	changes []SettingChange
	// finger brings a master_finger in files other than ours up to date.
	finger []op.Op

	dropInChanges, trustChanges bool
}

func (d setupDecision) changed() bool { return d.dropInChanges || d.trustChanges }

func (d setupDecision) summary(layout model.Layout) string {
	var parts []string
	if d.dropInChanges {
		parts = append(parts, "write "+layout.DropIn)
	}
	if len(d.files.CommentOut) > 0 {
		parts = append(parts, "comment out "+describeLines(d.files.CommentOut))
	}
	if d.trustChanges {
		parts = append(parts, "trust the masters' public key")
	}
	return strings.Join(parts, " and ")
}

func (p *planner) decideSetup() (setupDecision, error) {
	want := p.want.Host
	d := setupDecision{files: p.host.Setup(), config: p.who.config}
	d.managed = !want.EnrolOnly || want.ForceConfig || p.enrols || len(p.behind)+len(p.who.journal.Behind) > 0
	d.leftToStates = !d.managed
	if d.managed {
		if err := p.decideDropIn(&d); err != nil {
			return d, err
		}
	} else if unknown := without(p.who.configured(), want.Masters); len(unknown) > 0 && (p.newKey || len(p.contested) > 0) {
		return d, fault.New(fault.ConfigConflict, "the minion also uses the master %s, which would deny a key that it was not given", unknown[0]).
			WithHint("with enrol-only, the map must list every master in the host's configuration")
	}
	return d, p.decideTrust(&d)
}

// decideDropIn judges drift on the effective configuration and only on what the user
// wrote, so that a host that was set up correctly by other means is left alone.
func (p *planner) decideDropIn(d *setupDecision) error {
	wanted := p.wantedSettings()
	dropIn := p.dropIn(wanted)
	// Our drop-in parsed when the configuration as a whole did.
	oldDropIn, _ := saltyaml.Decode([]byte(d.files.DropIn))
	now, old, next := p.effective(p.who.config), flatten(oldDropIn), flatten(dropIn)

	// The host does not say which of its settings came from a secret, only that some did.
	hadSecrets := strings.Contains(d.files.DropIn, secretsHeader)
	change := func(name string, from, to map[string]any) SettingChange {
		secret := slices.Contains(p.want.Host.FromSDB, name)
		_, ours := old[name]
		return SettingChange{
			Name: name,
			From: show(name, from, secret || hadSecrets && ours && name != "id" && name != "master"),
			To:   show(name, to, secret),
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !same(name, now, wanted) {
			d.changes = append(d.changes, change(name, now, wanted))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if _, kept := next[name]; !kept && name != grainPrefix+cloudGrain {
			d.changes = append(d.changes, change(name, old, next))
		}
	}
	if len(d.changes) == 0 && (!p.enrols || d.files.DropIn != "") {
		if len(p.who.journal.Masters) == 0 {
			p.noteFutureConflicts(wanted)
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if _, written := wanted[name]; !written && !same(name, now, next) {
			d.changes = append(d.changes, change(name, now, next))
		}
	}

	text, err := saltyaml.Encode(dropIn)
	if err != nil {
		return err
	}
	header := dropInHeader
	if len(p.want.Host.FromSDB) > 0 || hadSecrets && p.want.Host.Additive {
		header += secretsHeader
	}
	d.files.DropIn, d.dropInChanges = header+string(text), true
	if err := p.resolveConflicts(d, wanted); err != nil {
		return err
	}
	return p.checkPKIDir(d.config)
}

// wantedSettings returns what the user wrote, each grain as a setting of its own.
func (p *planner) wantedSettings() map[string]any {
	wanted := flatten(map[string]any{"grains": p.want.Host.Grains})
	maps.Copy(wanted, p.want.Host.Minion)
	if len(p.behind) > 0 {
		var masters []any
		for _, address := range p.masters {
			masters = append(masters, address)
		}
		wanted["master"] = masters
	}
	return wanted
}

// dropIn adds to the wanted settings what we supply ourselves.
func (p *planner) dropIn(wanted map[string]any) map[string]any {
	want := p.want.Host
	others, _ := p.host.Config.With(p.host.Layout.DropIn, "").Resolve()
	settings, grains := map[string]any{}, map[string]any{}
	for name, value := range quickFailover {
		if _, set := others.Settings[name]; want.Failover && !set {
			settings[name] = value
		}
	}
	if p.pinsPKIDir(others) {
		settings["pki_dir"] = model.SaltPKIDir
	}
	// A drop-in's grains replace those of the main file, which would be lost.
	if inMain, _ := others.Settings["grains"].(map[string]any); slices.Equal(others.Sources["grains"], []string{p.host.Config.Main}) {
		maps.Copy(grains, inMain)
	}
	if want.Additive {
		// Our drop-in parsed when the configuration as a whole did.
		old, _ := saltyaml.Decode([]byte(p.host.Setup().DropIn))
		oldGrains, _ := old["grains"].(map[string]any)
		maps.Copy(settings, old)
		maps.Copy(grains, oldGrains)
	}
	if want.CloudGrain {
		grains[cloudGrain] = map[string]any{"driver": "saltify", "profile": want.Profile, "provider": want.Provider}
	}
	maps.Copy(grains, want.Grains)
	maps.Copy(settings, want.Minion)
	settings["master"] = wanted["master"]
	if len(grains) > 0 {
		settings["grains"] = grains
	}
	return settings
}

// effective returns what the minion would run with, flattened.
func (p *planner) effective(config saltconf.Config) map[string]any {
	// Salt skips a grains file that does not parse.
	grainsFile, _ := saltyaml.Decode([]byte(p.host.Grains))
	settings := flatten(map[string]any{"grains": grainsFile})
	maps.Copy(settings, flatten(config.Settings))
	if id := p.host.ID(config); id == p.want.Host.ID {
		settings["id"] = p.want.Host.Minion["id"]
	} else if id != "" {
		settings["id"] = id
	}
	return settings
}

func (p *planner) checkPKIDir(config saltconf.Config) error {
	if dir := p.host.PKIDirFor(config); dir != p.host.Layout.PKIDir {
		return fault.New(fault.ConfigConflict, "pki_dir would change from %s to %s, leaving the minion's key behind", p.host.Layout.PKIDir, dir).
			WithHint("give minion.pki_dir and minion.root_dir values that lead to %s, or move the directory and change the host's configuration by hand",
				p.host.Layout.PKIDir)
	}
	return nil
}

// flatten turns each grain into a setting of its own, since grains come from many places.
func flatten(settings map[string]any) map[string]any {
	flat := map[string]any{}
	maps.Copy(flat, settings)
	delete(flat, "grains")
	grains, _ := settings["grains"].(map[string]any)
	for name, value := range grains {
		flat[grainPrefix+name] = value
	}
	return flat
}

func same(name string, actual, wanted map[string]any) bool {
	value, set := actual[name]
	if name == "master" {
		if !set {
			value = "salt"
		}
		return slices.Equal(saltconf.Strings(value), saltconf.Strings(wanted[name]))
	}
	return set && saltyaml.Equal(value, wanted[name])
}

func show(name string, settings map[string]any, secret bool) string {
	value, set := settings[name]
	if !set {
		return ""
	}
	text := saltyaml.Inline(value)
	if secret || name != "id" && name != "master" && saltconf.MentionsSecret(name+": "+text) {
		return model.Mask
	}
	return text
}
