package bootstrap

import (
	"context"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/initsh"
	"saltstrap/internal/keyprobe"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
)

// stageTrust leaves the masters' new key on the host, with the task that switches to it. See trust-task.sh.
func (h *Host) stageTrust(ctx context.Context, stage op.StageTrust) error {
	calls, err := h.saved(ctx, stage.Switch)
	if err != nil {
		return err
	}
	functions, masters := initsh.Functions+initsh.Tasks+keyprobe.Functions, keyprobe.Args(stage.Masters...)
	task, err := posixsh.Compose(posixsh.Command{
		Script: script("files") + functions + "switch() {\n" + strings.Join(calls, " &&\n") + "\n}\n" + script("trust-task"),
		Args:   masters,
		Vars: map[string]string{
			"lock_file": lockFile, "pki_dir": h.keys.pkiDir, "patience": strconv.Itoa(int(stage.Patience.Seconds())),
			"holder": model.TrustTask, "held": string(h.facts.MasterKey), "from": string(stage.From), "to": string(stage.To),
		},
	})
	if err != nil {
		return err
	}
	files := []string{h.keys.pkiDir + "/minion_master.pub"}
	for _, do := range stage.Switch {
		if replace, ok := do.(op.ReplaceFinger); ok {
			files = append(files, replace.Files...)
		}
	}
	_, err = h.change(ctx, posixsh.Command{
		Name: "get ready to switch to the masters' new key", Script: taskHelpers + keyprobe.Functions + script("trust-stage"), Args: masters,
		Vars: map[string]string{
			"program": task, "probe": keyprobe.Program, "from": keyFile(stage.From), "to": keyFile(stage.To),
			"files": strings.Join(files, "\n"),
		},
	})
	return err
}

// parseStagedTrust is given the seconds since the task was written, or nothing.
func parseStagedTrust(age string) model.StagedTrust {
	seconds, err := strconv.Atoi(age)
	return model.StagedTrust{Waits: err == nil, Age: time.Duration(seconds) * time.Second}
}
