package rootshell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/filedump"
	"saltstrap/internal/initsh"
	"saltstrap/internal/keyprobe"
	"saltstrap/internal/master"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/pki"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/wait"
)

const (
	// formerKeysFile, in pki_dir, lists the public keys that rotations have replaced.
	formerKeysFile = ".saltstrap-former-keys"
	pairLockFile   = "/run/saltstrap/master-key.lock"

	// restartTimeout outlasts two restarts, each with systemd's 90 s for a stop and for a start.
	restartTimeout = 12 * time.Minute
	// workerPatience is how long a master that listens gets to take its first job.
	workerPatience   = 3 * time.Minute
	pairLockPatience = 15 * time.Minute
	pairPoll         = 500 * time.Millisecond
)

var _ master.PairStore = (*machine)(nil)

func (m *machine) pairCommand(task, text string, rotation model.Rotation) posixsh.Command {
	functions := initsh.Functions + posixsh.SessionFunctions + initsh.Tasks + keyprobe.Functions + script("pair-common.sh")
	return m.command(task, functions+text, map[string]string{
		"from": string(rotation.From), "to": string(rotation.To), "lock_file": pairLockFile,
		"former_keys": path.Join(m.vars["pki_dir"], formerKeysFile),
		"log_file":    strings.TrimPrefix(m.config.String("log_file", "/var/log/salt/master"), "file://"),
	})
}

func (m *machine) InspectPair(ctx context.Context) (model.PairFacts, error) {
	cmd := m.pairCommand("look at the master's key pair", script("pair-inspect.sh"), model.Rotation{From: m.info.PublicKey})
	output, err := m.check(ctx, cmd)
	if err != nil {
		return model.PairFacts{}, err
	}
	dump := filedump.Parse(output)
	facts := model.PairFacts{
		Machine: dump.Facts["machine"], KeySize: m.config.Int("keysize", 2048), RequestPort: m.config.Int("ret_port", 4506),
		Running: dump.Facts["running"] != "", SeesFirst: dump.Facts["sees_first"] != "",
		Serves: model.PairRole(dump.Facts["serves"]), Committed: dump.Facts["committed"] != "",
	}
	if len(dump.Files) > 0 {
		facts.Staged = model.Rotation{From: pki.Clean(dump.Files["former.pub"]), To: pki.Clean(dump.Files["new.pub"])}
	} else if dump.Facts["same_key"] == "" {
		return facts, fault.New(fault.PlanChanged, "its key pair has been replaced since this run began").
			WithHint("if another run rotated it, nothing is left to do")
	}
	switch {
	case m.config.String("key_pass", "") != "":
		facts.Obstacle = "encrypts its private key (key_pass)"
	case m.config.Bool("order_masters"):
		facts.Obstacle = "has syndics (order_masters), which would go on trusting the former key"
	case m.vars["config_dir"] != "/etc/salt":
		facts.Obstacle = "has a config_dir of its own, so the service salt-master may be another master"
	case dump.Facts["no_service"] != "":
		facts.Obstacle = "is not run by a service salt-master that could restart it, as in a container"
	case dump.Facts["plain_files"] == "" && len(dump.Files) == 0:
		facts.Obstacle = "keeps its key pair behind symlinks that leave pki_dir"
	}
	return facts, nil
}

func (m *machine) LockPair(ctx context.Context, holder string, busy func(holder string)) error {
	m.pairLock = &posixsh.Lock{Path: pairLockFile, Holder: holder}
	_, err := m.runLocked(ctx, posixsh.Command{Name: "lock the master's key pair", Script: ":"}, busy)
	return err
}

// runLocked takes the lock anew after a lost connection, whose script may hold it still.
func (m *machine) runLocked(ctx context.Context, cmd posixsh.Command, busy func(holder string)) (posixsh.Result, error) {
	cmd.Lock = m.pairLock
	for deadline := time.Now().Add(pairLockPatience); ; {
		result, err := m.Run(ctx, cmd)
		taken, isTaken := errors.AsType[*posixsh.BusyError](err)
		if !isTaken {
			return result, err
		}
		if time.Now().After(deadline) {
			return result, fault.New(fault.HostLocked, "%s has held its key pair for over %s", taken.Holder, pairLockPatience).
				WithHint("let that run end, or end it; its lock goes with it")
		}
		busy(taken.Holder)
		if err := wait.Sleep(ctx, pairPoll); err != nil {
			return result, err
		}
	}
}

func (m *machine) ReadStagedPair(ctx context.Context) (pki.Pair, error) {
	cmd := m.pairCommand("read the new key pair", `set -- "$state"/new/*.pem && cat "$1"`, model.Rotation{})
	cmd.Private = true
	output, err := m.check(ctx, cmd)
	if err != nil {
		return pki.Pair{}, err
	}
	pair, err := pki.ParsePair([]byte(output))
	if err != nil {
		return pair, fault.Script(fault.MasterFailed, cmd.Name, err.Error())
	}
	return pair, nil
}

func (m *machine) ChangePair(ctx context.Context, do op.OnPair) error {
	change := func(task, text string, vars map[string]string) posixsh.Command {
		cmd := m.pairCommand(task, "set -e\n"+text, do.On().Rotation)
		maps.Copy(cmd.Vars, vars)
		return cmd
	}
	switch do := do.(type) {
	case op.GuardPair:
		task, err := m.guardTask(do)
		if err != nil {
			return err
		}
		cmd := change("start the task that finishes the rotation without this run", script("pair-guard.sh"), map[string]string{
			"program": task, "probe": keyprobe.Program, "unprompted": flag(do.Unprompted), "begun": flag(do.Begun),
		})
		cmd.Args = firstMaster(do)
		return m.changePair(ctx, cmd)
	case op.UnguardPair:
		return m.changePair(ctx, change("end the rotation's task", "expect_rotation; end_guard", nil))
	case op.StagePair:
		return m.changePair(ctx, change("store the new key pair", script("pair-stage.sh"),
			map[string]string{"private": string(do.Private)}))
	case op.ServePair:
		return m.restart(ctx, change("start salt-master with the new key pair", script("pair-serve.sh"), nil))
	case op.CommitPair:
		return m.changePair(ctx, change("note that the new key is final", appendHistory+script("pair-commit.sh"), historyVars(do.PairOf)))
	case op.UnstagePair:
		vars := map[string]string{"role": string(do.Keep)}
		return m.changePair(ctx, change("delete the key pair that is not in use", script("pair-unstage.sh"), vars))
	}
	return fmt.Errorf("%T is not an op on a key pair", do)
}

// guardTask returns the whole text of the task, which holds the scripts that ChangePair would send.
func (m *machine) guardTask(guard op.GuardPair) (string, error) {
	var text strings.Builder
	for _, name := range []string{"serve", "commit", "unstage"} {
		fmt.Fprintf(&text, "%s() (\nset -e\n%s)\n", name, script("pair-"+name+".sh"))
	}
	cmd := m.pairCommand("", appendHistory+text.String()+script("pair-task.sh"), guard.Rotation)
	maps.Copy(cmd.Vars, historyVars(guard.PairOf))
	cmd.Vars["unprompted"], cmd.Vars["begun"], cmd.Args = flag(guard.Unprompted), flag(guard.Begun), firstMaster(guard)
	return posixsh.Compose(cmd)
}

// appendHistory lets the master's task, too, write the line that tells of the rotation.
var appendHistory = "append_history() (\n" + script("memory.sh") + script("stage.sh") + script("append.sh") + ")\n"

func historyVars(of op.PairOf) map[string]string {
	line, _ := json.Marshal(master.RotationLine(of.By, of.From, of.To)) // It holds only text and numbers.
	return map[string]string{"history_line": string(line), "memory_awk": script("memory.awk"), "stamp": ""}
}

func firstMaster(guard op.GuardPair) []string {
	if guard.First == nil {
		return nil
	}
	return keyprobe.Args(*guard.First)
}

func (m *machine) changePair(ctx context.Context, cmd posixsh.Command) error {
	result, err := m.runLocked(ctx, cmd, func(string) {})
	if err == nil && strings.Contains(result.Stdout, "changed=yes") {
		return fault.New(fault.MasterChanged, "could not %s: something else has changed its key pair meanwhile", cmd.Name).
			WithHint("run again to see the new plan")
	}
	return failure(cmd, result, err)
}

func (m *machine) restart(ctx context.Context, cmd posixsh.Command) error {
	cmd.Timeout = restartTimeout
	// The client holds the event bus and the root key, and neither outlasts the daemon.
	m.stopClient()
	if err := m.changePair(ctx, cmd); err != nil {
		return err
	}
	// The ports open seconds before a worker serves them.
	ctx, cancel := context.WithTimeout(ctx, workerPatience)
	defer cancel()
	for {
		err := m.CheckPublish(ctx)
		if err == nil || errors.Is(err, master.ErrStopped) || wait.Sleep(ctx, pairPoll) != nil {
			return err
		}
	}
}
