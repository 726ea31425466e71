// Package rootshell reaches a master through a root shell on it, over SSH or locally.
package rootshell

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltconf"
)

const configFile = "/etc/salt/master"

var release = regexp.MustCompile(`\d{4}(\.\d+)+`)

// machine is a master on which we have a root shell.
type machine struct {
	*link
	info model.MasterFacts
	// keysDir holds the four state directories.
	keysDir string

	reads   batcher[string, pki.Entry]
	writes  batcher[master.Change, error]
	events  batcher[master.Event, struct{}]
	clients clientSlot
	pings   *pinger
}

// Open connects to a master and reads its configuration and public keys.
func Open(ctx context.Context, dial Dial) (master.Master, error) {
	m := &machine{link: &link{dial: dial}}
	m.reads.run, m.writes.run, m.events.run = m.readAll, m.writeAll, m.fireAll
	m.pings = newPinger(m.publishPing)
	if err := m.inspect(ctx); err != nil {
		_ = m.Close() // The first error is the one that matters.
		return nil, err
	}
	return m, nil
}

func (m *machine) Info() model.MasterFacts { return m.info }

func (m *machine) inspect(ctx context.Context) error {
	config, err := m.readConfig(ctx)
	if err != nil {
		return err
	}
	if err := checkKeyStore(config); err != nil {
		return err
	}
	pkiDir := config.String("pki_dir", "/etc/salt/pki/master")
	m.keysDir = path.Clean(pkiDir)
	m.info.PublishPort = config.Int("publish_port", 4505)
	publicFile := path.Join(pkiDir, "master.pub")
	if m.info.Cluster = config.String("cluster_id", ""); m.info.Cluster != "" {
		m.keysDir = path.Clean(config.String("cluster_pki_dir", pkiDir))
		publicFile = path.Join(m.keysDir, "cluster.pub")
	}
	signFile := path.Join(pkiDir, config.String("master_sign_key_name", "master_sign")+".pub")

	output, err := m.check(ctx, m.command("read the master's public key", "identity.sh", nil, filedump.Literal(publicFile), filedump.Literal(signFile)))
	if err != nil {
		return err
	}
	dump := filedump.Parse(output)
	m.info.PublicKey, m.info.Store = pki.Clean(dump.Files[publicFile]), dump.Facts["store"]
	if !m.info.PublicKey.Valid() || m.info.Store == "" {
		return fault.New(fault.NotAMaster, "there is no master key at %s with a minions directory beside it", publicFile).
			WithHint("check the address; a new master makes its keys when salt-master first starts")
	}
	if text, ok := dump.Files[signFile]; ok && config.Bool("master_sign_pubkey") {
		m.info.SignKey = pki.Clean(text)
	}
	m.info.Stopped = dump.Facts["running"] == ""
	m.info.RotationOwed = dump.Facts["rotation_owed"] != ""
	return nil
}

func (m *machine) readConfig(ctx context.Context) (saltconf.Config, error) {
	output, err := m.check(ctx, posixsh.Command{Name: "read the master's configuration", Script: script("config.sh"), Private: true})
	if err != nil {
		return saltconf.Config{}, err
	}
	dump := filedump.Parse(output)
	m.info.Version = release.FindString(dump.Facts["version"])
	tree, err := filedump.CompleteConfig(ctx, m.Run, saltconf.Tree{Main: configFile, Files: dump.Files})
	if err != nil {
		return saltconf.Config{}, err
	}
	config, err := tree.Resolve()
	if err != nil {
		return config, fault.New(fault.MasterConfig, "cannot read its configuration: %w", err).WithHint("correct that file on the master")
	}
	return config, nil
}

// checkKeyStore refuses masters whose sign-in would not see the files that we write.
func checkKeyStore(config saltconf.Config) error {
	if driver := config.String("keys.cache_driver", "localfs_key"); driver != "localfs_key" {
		return fault.New(fault.KeyDriver, "it keeps keys with keys.cache_driver: %s, which saltstrap cannot write", driver).
			WithHint("only localfs_key, Salt's default, is supported")
	}
	if config.Bool("cluster_isolated_filesystem") {
		return fault.New(fault.KeyDriver, "it sets cluster_isolated_filesystem, so its peers would not see the keys that saltstrap writes").
			WithHint("only clusters that share cluster_pki_dir are supported")
	}
	return nil
}

// command builds a call of one of our scripts, with the variables that they all share.
func (m *machine) command(name, file string, vars map[string]string, args ...string) posixsh.Command {
	all := map[string]string{"keys_dir": m.keysDir, "publish_port_hex": fmt.Sprintf("%04X", m.info.PublishPort)}
	maps.Copy(all, vars)
	return posixsh.Command{Name: name, Script: script(file), Vars: all, Args: args}
}
