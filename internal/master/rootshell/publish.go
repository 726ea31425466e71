package rootshell

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/fault"
	"saltstrap/internal/master"
	"saltstrap/internal/posixsh"
)

const (
	// maxTargets ids of the longest kind still fit in one argument of salt.
	maxTargets = 500
	callWait   = 10 * time.Second

	lagPerPublication = 15
	maxExtraLag       = 15 * time.Second
)

var errClusterNotReady = fault.New(fault.ClusterNotReady, "it takes no job, since it has not yet joined its cluster's peers").
	WithHint("if it has just started, run again; otherwise give each peer an id and an interface, list the others' " +
		"interface addresses as cluster_peers, and check that they reach each other")

// job is one Salt function, sent to a list of minions.
type job struct {
	ids      []string
	function []string
	// wait is how long salt itself waits for answers.
	wait time.Duration
	// published is called when the job has gone out, and answered for each reply. lag
	// is how long an answer may take, judging by how quick the master has been.
	published func(lag time.Duration)
	answered  func(id string, value json.RawMessage)
}

// publishPing uses the client, which has Salt loaded already. The salt command is left
// for a master whose Python we cannot use, as when Salt runs in a container.
func (m *machine) publishPing(ctx context.Context, j job) error {
	if m.clients.unusable.Load() {
		return m.publish(ctx, j)
	}
	published, err := m.client(ctx).ping(ctx, j)
	if published {
		m.clients.worked.Store(true)
	}
	if err == nil || published || ctx.Err() != nil || errors.Is(err, master.ErrStopped) {
		return err
	}
	m.clients.unusable.Store(fault.Is(err, fault.MasterFailed) && !m.clients.worked.Load())
	if err = m.publish(ctx, j); errors.Is(err, master.ErrStopped) {
		m.clients.unusable.Store(false) // The client may have failed only for that.
	}
	return err
}

// ping runs until ctx ends, unless no id is accepted.
func (c *saltClient) ping(ctx context.Context, j job) (published bool, err error) {
	asked := time.Now()
	verb := "ping"
	switch j.function[0] {
	case readFunction:
		verb = "read " + j.function[1]
	case master.VersionFunction:
		verb = "version"
	}
	answers := 0
	err = c.ask(ctx, verb, strings.Join(j.ids, ","), func(answer string) bool {
		if id, ok := strings.CutPrefix(answer, "answered "); ok {
			id, value, _ := strings.Cut(id, " ")
			answers++
			j.answered(id, json.RawMessage(cmp.Or(value, "true")))
		} else if answer == "published" {
			// An answer takes about three times as long as publishing, unless the master has stalled.
			took := min(time.Since(asked), time.Since(c.ready))
			j.published(min(lagPerPublication*took, took+maxExtraLag))
		}
		published = answer != "unmatched"
		return published
	})
	if published && answers < len(j.ids) && errors.Is(err, context.Canceled) {
		err = cmp.Or(c.checkAlive(context.WithoutCancel(ctx)), err)
	}
	return published, err
}

// checkAlive fails for a client that has died, which we may not have heard yet. That must not pass for silent minions.
func (c *saltClient) checkAlive(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callWait)
	defer cancel()
	// One that is busy with another job for so long is alive too.
	if err := c.ask(ctx, "alive", "-", func(string) bool { return false }); ctx.Err() == nil {
		return err
	}
	return nil
}

// publish runs a job with the salt command, to its end or until ctx ends. Salt's
// exit code says nothing that can be relied on, so only its output counts.
func (m *machine) publish(ctx context.Context, j job) error {
	cmd := m.command("run salt "+j.function[0], script("publish.sh"), map[string]string{
		"ids": strings.Join(j.ids, ","), "wait_seconds": strconv.Itoa(int(j.wait.Seconds())),
	}, j.function...)
	cmd.KillOnCancel = true
	// Grains and other answers may hold secrets.
	cmd.Private = j.function[0] != pingFunction
	started := time.Now()
	cmd.OnLine = func(line string) {
		if strings.HasPrefix(line, "jid: ") {
			j.published(2 * time.Since(started))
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
	// Only a ping is safe to publish twice.
	run := m.runOnce
	if j.function[0] == pingFunction {
		run = m.Run
	}
	result, err := run(ctx, cmd)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(result.Stdout, "stopped=yes"):
		return master.ErrStopped
	case strings.Contains(result.Stdout, "jid: "), strings.Contains(result.Stdout, "No minions matched"):
		return nil
	case m.info.Cluster != "" && strings.Contains(result.Tail(5), "'jid'"):
		// The master has told Salt's client to try later, which that takes for a job without an id.
		return errClusterNotReady
	default:
		return fault.Script(fault.MasterFailed, cmd.Name, result.Tail(5))
	}
}

// CheckPublish pings an id that no minion has.
func (m *machine) CheckPublish(ctx context.Context) error {
	_, err := m.Ping(ctx, master.ProbeID)
	return master.Unresponsive(err)
}

func (m *machine) Call(ctx context.Context, ids []string, function ...string) (map[string]json.RawMessage, error) {
	// This mends a connection that broke while it was idle.
	if _, err := m.Run(ctx, posixsh.Command{Name: "check the connection", Script: ":"}); err != nil {
		return nil, err
	}
	answers := map[string]json.RawMessage{}
	for some := range slices.Chunk(ids, maxTargets) {
		err := m.publish(ctx, job{
			ids: some, function: function, wait: callWait, published: func(time.Duration) {},
			answered: func(id string, value json.RawMessage) { answers[id] = value },
		})
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}
