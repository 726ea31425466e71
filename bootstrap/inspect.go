package bootstrap

import (
	"cmp"
	"context"
	"maps"
	"path"
	"strconv"
	"strings"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

// factsMark parts our facts from the installer's.
const factsMark = "saltstrap-system-facts"

var inspectScript = filedump.Functions + helpers + script("public-half", "jobs", "daemons", "inspect") +
	"\necho " + factsMark + "\n(\n" + install.FactsScript + "\n)\n"

// Inspect looks at the host and changes nothing. It takes one round trip, unless
// the minion's configuration includes other files or moves the keys, or a syndic is in use.
func (h *Host) Inspect(ctx context.Context) (model.HostFacts, error) { return h.inspect(ctx, nil) }

// Lock takes the host's lock for as long as the shell lives, then inspects. While
// somebody else holds it, the error is a *posixsh.BusyError. A recovery that an earlier run has left comes first.
func (h *Host) Lock(ctx context.Context, holder string) (model.HostFacts, error) {
	h.interrupt = ctx.Done()
	lock := &posixsh.Lock{Path: lockFile, Holder: holder}
	facts, err := h.inspect(ctx, lock)
	if err != nil || !h.armed {
		return facts, err
	}
	if err := h.finishRecovery(ctx); err != nil {
		return facts, err
	}
	return h.inspect(ctx, lock)
}

func (h *Host) inspect(ctx context.Context, lock *posixsh.Lock) (model.HostFacts, error) {
	state, err := h.look(ctx, lock)
	// Where the key is may depend on the id, and where the id is on root_dir.
	for range 2 {
		if keys := h.keysFor(state, h.config); err == nil && keys != h.keys {
			h.keys = keys
			state, err = h.look(ctx, lock)
		}
	}
	if keys := h.keysFor(state, h.wanted()); err == nil && state.Key == "" && keys.pkiDir != h.keys.pkiDir {
		h.keys.pkiDir = keys.pkiDir
		state, err = h.look(ctx, lock)
	}
	if err == nil && state.Syndic.InUse {
		state.Syndic.Masters, err = h.readSyndicConfig(ctx)
	}
	h.facts = state
	return state, err
}

// wanted is the minion's configuration with the wanted settings on top.
func (h *Host) wanted() saltconf.Config {
	settings := map[string]any{}
	maps.Copy(settings, h.config.Settings)
	maps.Copy(settings, h.opts.Minion)
	return saltconf.Config{Settings: settings}
}

func (h *Host) keysFor(state model.HostFacts, config saltconf.Config) keyFiles {
	return keyFiles{state.PKIDirFor(config), model.SignKeyName(h.wanted()), model.UnderRoot(config, defaultIDFile)}
}

// readSyndicConfig returns the syndic's masters. It loads the master's settings, and the minion's over them.
func (h *Host) readSyndicConfig(ctx context.Context) ([]string, error) {
	tree := saltconf.Tree{Main: masterFile}
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name:    "read the syndic's configuration",
		Script:  filedump.Functions + `dump_config "$@"`,
		Args:    []string{tree.Main, tree.DropIns()},
		Private: true,
	})
	if tree.Files = filedump.Parse(result.Stdout).Files; err == nil {
		tree, err = filedump.CompleteConfig(ctx, h.shell.Run, tree)
	}
	if err != nil {
		return nil, err
	}
	config, err := tree.Resolve()
	if err != nil {
		return nil, fault.New(fault.MinionConfig, "cannot tell which masters salt-syndic uses: %w", err).WithHint("correct that file on the host")
	}
	maps.Copy(config.Settings, h.config.Settings)
	h.syndicLog = logFile(config, "syndic_log_file", "syndic")
	return saltconf.Strings(config.Settings["syndic_master"]), nil
}

func (h *Host) look(ctx context.Context, lock *posixsh.Lock) (model.HostFacts, error) {
	exactFiles := []string{dropInFile, filedump.Literal(h.keys.idFile), filedump.Literal(h.keys.signKey())}
	for _, name := range []string{"minion.pub", "minion_master.pub"} {
		exactFiles = append(exactFiles, filedump.Literal(path.Join(h.keys.pkiDir, name)))
	}
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "inspect the host", Script: inspectScript, Args: exactFiles, Private: true, Lock: lock,
		Vars: map[string]string{"pki_dir": h.keys.pkiDir, "cache_dir": h.facts.PathFor(h.wanted(), "cachedir", "/var/cache/salt/minion")},
	})
	if err != nil {
		return model.HostFacts{}, err
	}
	ours, system, complete := strings.Cut("\n"+result.Stdout, "\n"+factsMark+"\n")
	// Without awk the files would seem absent, and the host new.
	if !complete || strings.Contains(result.Stderr, "awk") {
		return model.HostFacts{}, fault.Script(fault.HostFailed, "inspect the host", result.ErrTail(5))
	}
	h.system = install.ParseFacts(system)
	dump := filedump.Parse(ours)
	h.armed = dump.Facts["armed"] != ""
	state, err := parseState(dump, h.keys)
	if err != nil {
		return state, err
	}
	state.Version, state.Packages = h.system.Installed, h.system
	state.Config, err = filedump.CompleteConfig(ctx, h.shell.Run, state.Config)
	delete(state.Config.Files, blockFile)
	delete(state.Config.Files, syndicBlock)
	delete(state.Config.Files, scheduleFile)

	// A file that does not parse is the planner's to report.
	h.config, _ = state.Config.Resolve()
	if h.serviceUser = unlessRoot(dump.Facts["service_user"]); configuredUser(h.config) == "" {
		h.serviceUser = cmp.Or(dump.Facts["process_user"], h.serviceUser)
	}
	state.Layout.User = cmp.Or(configuredUser(h.config), h.serviceUser)
	return state, err
}

func parseState(dump filedump.Dump, keys keyFiles) (model.HostFacts, error) {
	pkiDir := keys.pkiDir
	// What is not taken out of the dump is configuration.
	take := func(file string) (string, bool) {
		text, ok := dump.Files[file]
		delete(dump.Files, file)
		return text, ok
	}
	takeKey := func(name string) pki.PublicKey {
		if text, ok := take(path.Join(pkiDir, name)); ok {
			return pki.Clean(text)
		}
		return ""
	}
	syndic := dump.Facts["syndic"]
	state := model.HostFacts{
		Enabled: dump.Facts["enabled"] != "",
		Layout: model.Layout{
			DropIn:        dropInFile,
			PKIDir:        pkiDir,
			DefaultPKIDir: path.Join(cmp.Or(dump.Facts["state_root"], "/etc/salt"), "pki/minion"),
			SignKeyName:   keys.signKeyName,
		},
		Syndic:    model.Syndic{Running: syndic == "running", InUse: syndic == "running" || syndic == "enabled"},
		KeyLinked: dump.Facts["linked_key"] != "",
		Config:    saltconf.Tree{Main: configFile, Files: dump.Files},
		MasterKey: takeKey("minion_master.pub"),
		SignKey:   takeKey(keys.signKeyName + ".pub"),
	}
	state.SealKey = model.Secret(dump.Facts["seal_key"])
	state.StagedTrust, state.Layout.PKIReadOnly = parseStagedTrust(dump.Facts["trust_age"]), dump.Facts["pki_read_only"] != ""
	state.PID, _ = strconv.Atoi(dump.Facts["pid"])
	_, state.Blocked = take(blockFile)
	take(syndicBlock)
	take(scheduleFile)
	report, _ := take(recoveredFile)
	state.Recovering = dump.Facts["armed"] == "by a dead run"
	state.Recovered, state.HasOpenSSL = parseRecovered(report), dump.Facts["openssl"] != ""
	state.Grains, _ = take(grainsFile)
	cachedID, _ := take(keys.idFile)
	state.CachedID, _, _ = strings.Cut(strings.TrimSpace(cachedID), "\n")

	public := takeKey("minion.pub")
	modulus, exponent, _ := strings.Cut(dump.Facts["public_half"], " ")
	if derived := pki.FromNumbers(modulus, exponent); derived != "" {
		state.Key, state.KeyDate = public, filedump.Time(dump.Facts["minion.pem"])
		if !public.SameNumber(derived) {
			state.Key, state.PublicKeyWrong = derived, true
		}
	}
	state.KeyDamaged, state.FIPS = state.Key == "" && dump.Facts["minion.pem"] != "", dump.Facts["fips"] != ""
	if state.Running() {
		describeProcess(&state, dump.Facts)
	}

	journal, found := take(journalFile)
	if !found {
		return state, nil
	}
	var err error
	if state.Journal, err = decodeJournal(journal); state.Key != "" && state.Journal.Key == state.Key.Fingerprint() {
		state.KeyDate = state.Journal.KeyDate
	}
	return state, err
}
