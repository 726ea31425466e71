package master

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/fault"
)

const (
	// maxTargets ids of the longest kind still fit in one argument of salt.
	maxTargets = 500
	callWait   = 10 * time.Second
)

// job is one run of the salt command.
type job struct {
	ids      []string
	function []string
	// wait is how long salt itself waits for answers.
	wait time.Duration
	// published is called when the job has gone out, and answered for each reply.
	published func()
	answered  func(id string, value json.RawMessage)
}

// publish runs a job to its end, or until ctx ends. Salt's exit code says nothing
// that can be relied on, so only its output counts.
func (m *shellMaster) publish(ctx context.Context, j job) error {
	cmd := m.command("run salt "+j.function[0], "publish.sh", map[string]string{
		"ids": strings.Join(j.ids, ","), "wait_seconds": strconv.Itoa(int(j.wait.Seconds())),
	}, j.function...)
	cmd.Script = script("common.sh") + cmd.Script
	cmd.KillOnCancel = true
	// Grains and other answers may hold secrets.
	cmd.Private = j.function[0] != pingFunction
	cmd.OnLine = func(line string) {
		if strings.HasPrefix(line, "jid: ") {
			j.published()
		}
		var answers map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &answers) != nil {
			return
		}
		for id, value := range answers {
			if !bytes.HasPrefix(value, []byte(`"Minion did not return`)) {
				j.answered(id, value)
			}
		}
	}
	result, err := m.Run(ctx, cmd)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(result.Stdout, "stopped=yes"):
		return ErrStopped
	case strings.Contains(result.Stdout, "jid: "), strings.Contains(result.Stdout, "No minions matched"):
		return nil
	default:
		return fault.Script(CodeFailed, cmd.Name, result.Tail(5))
	}
}

func (m *shellMaster) Call(ctx context.Context, ids []string, function ...string) (map[string]Answer, error) {
	answers := map[string]Answer{}
	for some := range slices.Chunk(ids, maxTargets) {
		err := m.publish(ctx, job{
			ids: some, function: function, wait: callWait, published: func() {},
			answered: func(id string, value json.RawMessage) { answers[id] = Answer{Value: value} },
		})
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}
