package bootstrap

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

const (
	configFile    = "/etc/salt/minion"
	dropInFile    = "/etc/salt/minion.d/saltstrap.conf"
	grainsFile    = "/etc/salt/grains"
	defaultPKIDir = "/etc/salt/pki/minion"
	// lockFile is on a memory file system, so that a full disk cannot keep us out.
	lockFile    = "/run/saltstrap/lock"
	journalFile = "/var/lib/saltstrap/journal.json"
	blockFile   = "/etc/salt/minion.d/saltstrap-block.conf"
	idFile      = "/etc/salt/minion_id"
	// The minion rewrites scheduleFile by itself, from its other files and at run time.
	scheduleFile = "/etc/salt/minion.d/_schedule.conf"
	// factsMark parts our facts from the installer's.
	factsMark = "saltstrap-system-facts"
)

var inspectScript = filedump.Functions + script("files", "service", "inspect") + "\necho " + factsMark + "\n(\n" + install.FactsScript + "\n)\n"

// Inspect looks at the host and changes nothing. It takes one round trip, unless
// the minion's configuration includes other files or moves pki_dir.
func (h *Host) Inspect(ctx context.Context) (model.HostFacts, error) { return h.inspect(ctx, nil) }

// Lock takes the host's lock for as long as the shell lives, then inspects. While
// somebody else holds it, the error is a *posixsh.BusyError.
func (h *Host) Lock(ctx context.Context, holder string) (model.HostFacts, error) {
	return h.inspect(ctx, &posixsh.Lock{Path: lockFile, Holder: holder})
}

func (h *Host) inspect(ctx context.Context, lock *posixsh.Lock) (model.HostFacts, error) {
	state, err := h.look(ctx, lock, cmp.Or(h.pkiDir, defaultPKIDir))
	if err != nil {
		return state, err
	}
	// A file that does not parse is the planner's to report.
	config, _ := state.Config.Resolve()
	h.logFile = strings.TrimPrefix(config.String("log_file", "/var/log/salt/minion"), "file://")
	if dir := state.Layout.PKIDirFor(config); dir != state.Layout.PKIDir {
		state, err = h.look(ctx, lock, dir)
	}
	if err == nil && state.Key == "" && h.newPKIDir != "" && path.Clean(h.newPKIDir) != state.Layout.PKIDir {
		state, err = h.look(ctx, lock, path.Clean(h.newPKIDir))
	}
	h.pkiDir = state.Layout.PKIDir
	return state, err
}

func (h *Host) look(ctx context.Context, lock *posixsh.Lock, pkiDir string) (model.HostFacts, error) {
	exactFiles := []string{dropInFile}
	for _, name := range []string{"minion.pem", "minion.pub", "minion_master.pub", "master_sign.pub"} {
		exactFiles = append(exactFiles, filedump.Literal(path.Join(pkiDir, name)))
	}
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "inspect the host", Script: inspectScript, Vars: map[string]string{"pki_dir": pkiDir}, Args: exactFiles, Private: true, Lock: lock,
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
	state, err := parseState(filedump.Parse(ours), pkiDir)
	if err != nil {
		return state, err
	}
	state.Version, state.Packages = h.system.Installed, h.system
	state.Config, err = filedump.CompleteConfig(ctx, h.shell.Run, state.Config)
	delete(state.Config.Files, blockFile)
	delete(state.Config.Files, scheduleFile)
	return state, err
}

func parseState(dump filedump.Dump, pkiDir string) (model.HostFacts, error) {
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
	state := model.HostFacts{
		Enabled:   dump.Facts["enabled"] != "",
		Layout:    model.Layout{DropIn: dropInFile, PKIDir: pkiDir, DefaultPKIDir: defaultPKIDir},
		Config:    saltconf.Tree{Main: configFile, Files: dump.Files},
		MasterKey: takeKey("minion_master.pub"), SignKey: takeKey("master_sign.pub"),
	}
	state.PID, _ = strconv.Atoi(dump.Facts["pid"])
	_, state.Blocked = take(blockFile)
	take(scheduleFile)
	state.Grains, _ = take(grainsFile)
	cachedID, _ := take(idFile)
	state.CachedID, _, _ = strings.Cut(strings.TrimSpace(cachedID), "\n")

	public := takeKey("minion.pub")
	private, _ := take(path.Join(pkiDir, "minion.pem"))
	if pair, err := pki.ParsePair([]byte(private)); err == nil {
		state.Key, state.KeyDate = public, filedump.Time(dump.Facts["minion.pem"])
		if !public.SameNumber(pair.Public) {
			state.Key, state.PublicKeyWrong = pair.Public, true
		}
		state.KeyReplaced = state.Running() && keyReplaced(dump.Facts)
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

// keyReplaced reports whether the running minion may hold another key than the one on disk.
func keyReplaced(facts map[string]string) bool {
	const ticksPerSecond, slack, timeToMakeKey = 100, 100 * time.Millisecond, time.Minute
	seconds := func(name string) time.Duration {
		// Some date programs print %N as it stands.
		value, _ := strconv.ParseFloat(strings.TrimRight(facts[name], ".%N"), 64)
		return time.Duration(value * float64(time.Second))
	}
	now := time.Unix(0, 0).Add(seconds("now"))
	started := now.Add(seconds("start_ticks")/ticksPerSecond - seconds("uptime"))
	written := filedump.Time(facts["minion.pem"])
	// A date in the future says only that the clock was set back.
	if written.Before(started.Add(slack)) || written.After(now.Add(time.Second)) {
		return false
	}
	// A minion makes its own key as it starts, and saves the master's once that is accepted.
	ownWork := written.Sub(started) < timeToMakeKey && !filedump.Time(facts["minion_master.pub"]).Before(written)
	return !ownWork
}
