package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/internal/initsh"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/text"
)

const (
	// connectPatience is how long a host with no run waits for its minion to reach the masters.
	connectPatience = 20 * time.Second
	// recoveryTimeout outlasts an install, a health check, and going back.
	recoveryTimeout = time.Hour
)

// taskHelpers defines start_task and end_task.
var taskHelpers = posixsh.SessionFunctions + initsh.Tasks

var recoveryProgram = "lock_file=" + lockFile + "\n" + script("files") + initsh.Tasks + script("recover")

// arm leaves a recovery on the host. A process there waits for the host's lock, and so for the end of this run.
func (h *Host) arm(ctx context.Context, arm op.Arm) error {
	var steps strings.Builder
	functions := map[string][]op.OnHost{
		"forward": arm.Forward.Ops, "after_forward": arm.Forward.Tidy, "back": arm.Back.Ops, "after_back": arm.Back.Tidy,
		"unswapped": arm.Unswapped.Ops, "after_unswapped": arm.Unswapped.Tidy,
	}
	for _, function := range slices.Sorted(maps.Keys(functions)) {
		calls, err := h.saved(ctx, functions[function])
		if err != nil {
			return err
		}
		fmt.Fprintf(&steps, "%s() {\n%s\n}\n", function, strings.Join(append(calls, ":"), " &&\n"))
	}
	stepsFile, err := posixsh.Compose(posixsh.Command{Script: steps.String(), Vars: map[string]string{
		"forward_note": arm.Forward.Note, "back_note": arm.Back.Note, "unswapped_note": arm.Unswapped.Note,
		"pki_dir": h.keys.pkiDir, "new_key": string(arm.NewKey),
	}})
	if err != nil {
		return err
	}
	_, err = h.change(ctx, posixsh.Command{
		Name: "leave the recovery on the host", Script: taskHelpers + script("arm"),
		Interrupt: make(chan struct{}), // It never closes, but tells the script the shell's watchdog.
		Vars: map[string]string{
			"program": recoveryProgram, "steps": stepsFile, "forward": flag(len(arm.Forward.Ops) > 0),
		},
	})
	return err
}

// keepTidy renames the steps as recover.sh does.
func (h *Host) keepTidy(ctx context.Context, keep op.KeepTidy) error {
	tidy := "after_back"
	if keep.OfForward {
		tidy = "after_forward"
	}
	const rename = `cd "$recovery_dir" && { [ ! -e steps ] || mv steps "$tidy"; } && { sync . 2>/dev/null || :; }`
	return h.run(ctx, "end the recovery", rename, map[string]string{"tidy": tidy})
}

// saved turns ops into calls of "step NAME SECONDS SCRIPT", with the very scripts that Do would send.
// Each op must take one script, which says by its exit status whether it worked.
func (h *Host) saved(ctx context.Context, ops []op.OnHost) ([]string, error) {
	var recorded recorder
	// Later ops follow the configuration that earlier ones write, but this host must not.
	twin := *h
	twin.shell, twin.interrupt = &recorded, make(chan struct{})
	var calls []string
	for _, do := range ops {
		if err := twin.Do(ctx, do); !errors.Is(err, errRecorded) {
			return nil, fmt.Errorf("%T cannot be left on a host: %w", do, errors.Join(errors.ErrUnsupported, err))
		}
		cmd := recorded.last
		cmd.Vars = map[string]string{"unattended": "yes"}
		maps.Copy(cmd.Vars, recorded.last.Vars)
		script, err := posixsh.Compose(cmd)
		if err != nil {
			return nil, err
		}
		seconds := strconv.Itoa(int(max(cmd.Timeout, serviceTimeout).Seconds()))
		calls = append(calls, shellescape.QuoteCommand([]string{"step", cmd.Name, seconds, script}))
	}
	return calls, nil
}

var errRecorded = errors.New("the script was recorded, not run")

// recorder is a shell that keeps a command in place of running it.
type recorder struct{ last posixsh.Command }

func (r *recorder) Run(_ context.Context, cmd posixsh.Command) (posixsh.Result, error) {
	r.last = cmd
	return posixsh.Result{}, errRecorded
}

func (*recorder) Upload(context.Context, posixsh.File) error { return errors.ErrUnsupported }

// finishRecovery carries out a recovery whose own process was slower to get the lock than we were, or has been killed.
func (h *Host) finishRecovery(ctx context.Context) error {
	_, err := h.change(ctx, posixsh.Command{
		Name: "finish the recovery from an earlier run", Script: `sh "$recovery_dir/run" locked`, Timeout: recoveryTimeout,
	})
	return err
}

func (h *Host) awaitConnection(ctx context.Context, await op.AwaitConnection) error {
	patience := connectPatience + model.StartupDelay(h.wanted())
	_, err := h.change(ctx, posixsh.Command{
		Name: "get the minion connected to its masters", Script: script("connected"), Timeout: patience + serviceTimeout,
		Vars: map[string]string{
			"connections": strconv.Itoa(await.Connections), "publish_ports_hex": portPattern(await.PublishPorts),
			"patience": strconv.Itoa(int(patience.Seconds())),
		},
	})
	return err
}

// parseRecovered reads the report that recover.sh leaves.
func parseRecovered(report string) model.Recovered {
	stamp, note, _ := strings.Cut(strings.TrimSpace(report), " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil {
		return model.Recovered{}
	}
	return model.Recovered{Time: time.Unix(seconds, 0).UTC(), Note: text.Printable(note)}
}
