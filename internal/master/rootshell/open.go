// Package rootshell reaches a master through a root shell on it, over SSH or locally.
package rootshell

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/master/internal/announce"
	"saltstrap/internal/master/internal/batch"
	"saltstrap/internal/master/internal/settings"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltversion"
)

var release = regexp.MustCompile(`\d{4}(\.\d+)+`)

// machine is a master on which we have a root shell.
type machine struct {
	*link
	info   model.MasterFacts
	config saltconf.Config
	// pairLock is set once LockPair has been called.
	pairLock *posixsh.Lock
	// vars are the shell variables that all our scripts share.
	vars map[string]string
	// searchedBatches counts the batches of writes that accepted a key.
	searchedBatches int

	reads    batch.Queue[string, pki.Entry]
	searches batch.Queue[pki.PublicKey, []string]
	writes   batch.Queue[master.Change, error]
	recalls  batch.Queue[string, recalled]
	appends  batch.Queue[master.HistoryLine, struct{}]
	probes   batch.Queue[struct{}, struct{}]
	events   batch.Queue[master.Event, struct{}]
	clients  clientSlot
	pings    *pinger
	announce.Queue
}

// Open connects to a master and reads its configuration and public keys. An empty
// configDir means /etc/salt.
func Open(ctx context.Context, dial Dial, configDir string) (master.Master, error) {
	m := &machine{link: &link{dial: dial}, vars: map[string]string{"config_dir": path.Clean(cmp.Or(configDir, "/etc/salt"))}}
	m.reads.Run, m.searches.Run, m.probes.Run, m.events.Run = m.readAll, m.searchAll, m.probeAll, m.fireAll
	m.writes.Run, m.writes.Writes = m.writeAll, true
	m.recalls.Run, m.appends.Run, m.appends.Writes = m.recallEach, m.appendAll, true
	m.Send = m.sendKeyEvents
	m.pings = newPinger(m.publishPing)
	m.pings.awaitReady = m.awaitClient
	if err := m.inspect(ctx); err != nil {
		_ = m.Close() // The first error is the one that matters.
		return nil, err
	}
	return m, nil
}

func (m *machine) Info() model.MasterFacts { return m.info }

func (m *machine) inspect(ctx context.Context) error {
	config, version, err := m.readConfig(ctx)
	if err != nil {
		return err
	}
	m.config = config
	if m.info, err = settings.Facts(config, version); err != nil {
		return err
	}
	pkiDir := underRoot(config, "pki_dir", "/etc/salt/pki/master")
	keysDir := pkiDir
	if m.info.Cluster != "" {
		keysDir = path.Clean(config.String("cluster_pki_dir", pkiDir))
	}
	maps.Copy(m.vars, map[string]string{
		"pki_dir": pkiDir, "keys_dir": keysDir, "cache_dir": underRoot(config, "cachedir", "/var/cache/salt/master"),
		"publish_port_hex": fmt.Sprintf("%04X", m.info.PublishPort),
		"ignores_links":    flag(version != "" && saltversion.Compare(version, "3008.0") >= 0),
		"sudo_acl":         flag(config.Bool("sudo_acl")),
		"rotation_off":     flag(m.info.AESRotationOff),
	})

	publicFile := path.Join(pkiDir, "master.pub")
	signFile := path.Join(pkiDir, config.String("master_sign_key_name", "master_sign")+".pub")
	if m.info.Cluster != "" {
		publicFile = path.Join(keysDir, "cluster.pub")
	}
	formerFile := path.Join(pkiDir, formerKeysFile)
	output, err := m.check(ctx, m.command("read the master's public key", script("memory.sh")+script("identity.sh"), nil,
		filedump.Literal(publicFile), filedump.Literal(signFile), filedump.Literal(formerFile)))
	if err != nil {
		return err
	}
	dump := filedump.Parse(output)
	if text, ok := dump.Files[signFile]; ok && config.Bool("master_sign_pubkey") {
		m.info.SignKey = pki.Clean(text)
	}
	m.info.FormerKeys, m.info.Rotating = pki.Split(dump.Files[formerFile]), dump.Facts["rotating"] != ""
	m.info.KeyChanging = dump.Facts["key_changing"] != ""
	delete(dump.Files, signFile)
	delete(dump.Files, formerFile)
	if m.info.Cluster == "" {
		publicFile = m.servedKey(ctx, dump.Files, publicFile)
	}
	m.info.PublicKey, m.info.Store = pki.Clean(dump.Files[publicFile]), dump.Facts["store"]
	if !m.info.PublicKey.Valid() || m.info.Store == "" {
		return fault.New(fault.NotAMaster, "there is no master key at %s with a minions directory beside it", publicFile).
			WithHint("check the address and config_dir; a new master makes its keys when salt-master first starts")
	}
	m.info.Stopped = dump.Facts["running"] == ""
	m.info.AESRotationOwed = dump.Facts["rotation_owed"] != ""
	m.info.KeepsHistory, m.info.IndexStale, m.info.Bans = true, dump.Facts["index_stale"] != "", parseBans(output)
	m.info.FIPS = m.info.FIPS || dump.Facts["fips"] != ""
	return nil
}

// servedKey picks the public key that minions get. Salt 3008 reads the pair that is named
// after the master's id. Only Salt can work out that id, so it is asked when the keys differ.
func (m *machine) servedKey(ctx context.Context, files map[string]string, usual string) string {
	byKey := map[pki.PublicKey]string{}
	for file, text := range files {
		byKey[pki.Clean(text)] = file
	}
	if len(byKey) < 2 {
		return cmp.Or(append(slices.Collect(maps.Values(byKey)), usual)...)
	}
	// Where its Python is of no use to us, master.pub is the best guess.
	cmd := m.command("ask Salt for the master's id", "salt_python", map[string]string{"program": script("pair_name.py")})
	output, _ := m.check(ctx, cmd)
	return path.Join(path.Dir(usual), cmp.Or(filedump.Parse(output).Facts["pair"], "master")+".pub")
}

func (m *machine) readConfig(ctx context.Context) (config saltconf.Config, version string, err error) {
	tree := saltconf.Tree{Main: path.Join(m.vars["config_dir"], "master")}
	cmd := m.command("read the master's configuration", script("config.sh"), nil, filedump.Literal(tree.Main), tree.DropIns())
	cmd.Private = true
	output, err := m.check(ctx, cmd)
	if err != nil {
		return config, "", err
	}
	dump := filedump.Parse(output)
	tree.Files = dump.Files
	if tree, err = filedump.CompleteConfig(ctx, m.Run, tree); err != nil {
		return config, "", err
	}
	if config, err = tree.Resolve(); err != nil {
		return config, "", fault.New(fault.MasterConfig, "cannot read its configuration: %w", err).
			WithHint("correct that file on the master")
	}
	return config, release.FindString(dump.Facts["version"]), nil
}

// underRoot reads a path that Salt moves below root_dir.
func underRoot(config saltconf.Config, name, fallback string) string {
	root := path.Clean(config.String("root_dir", "/"))
	return path.Join(root, strings.TrimPrefix(config.String(name, fallback), root+"/"))
}

// flag is a boolean as our scripts take it.
func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

// command builds a call of one of our scripts, with the functions and variables that they all share.
func (m *machine) command(name, text string, vars map[string]string, args ...string) posixsh.Command {
	all := maps.Clone(m.vars)
	maps.Copy(all, vars)
	return posixsh.Command{Name: name, Script: filedump.Functions + script("common.sh") + text, Vars: all, Args: args}
}
