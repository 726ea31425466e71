package bootstrap

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/filedump"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/text"
)

// serviceTimeout outlasts systemd's 90 seconds each for a stop and a start.
const serviceTimeout = 4 * time.Minute

// afterJobs runs a script that may call await_jobs, and keeps the jobs that outlasted the wait.
func (h *Host) afterJobs(ctx context.Context, cmd posixsh.Command) (filedump.Dump, error) {
	cmd.Script, cmd.Timeout = script("jobs")+cmd.Script, serviceTimeout+h.opts.JobWait
	cmd.Vars["job_wait"] = strconv.Itoa(int(math.Ceil(h.opts.JobWait.Seconds())))
	dump, err := h.change(ctx, cmd)
	if dump.Facts["interrupted"] != "" {
		return dump, context.Canceled
	}
	for fact, function := range dump.Facts {
		if id, ok := strings.CutPrefix(fact, "ended "); ok {
			h.endedJobs[id] = function
		}
	}
	return dump, err
}

// awaitJobs goes before a change of packages, whose own scripts restart the minion.
func (h *Host) awaitJobs(ctx context.Context) error {
	if !h.facts.Running() {
		return nil
	}
	_, err := h.afterJobs(ctx, posixsh.Command{
		Name: "wait for running jobs", Script: "await_jobs or-give-up", Vars: map[string]string{}, Interrupt: h.interrupt,
	})
	return err
}

// JobNotes names the jobs that had to be ended.
func (h *Host) JobNotes() []string {
	var notes []string
	for _, id := range slices.Sorted(maps.Keys(h.endedJobs)) {
		const ended = "job %s (%s) was still running after %s, and was ended; --job-wait allows more time"
		notes = append(notes, text.Printable(fmt.Sprintf(ended, id, h.endedJobs[id], h.opts.JobWait)))
	}
	return notes
}

func (h *Host) block(ctx context.Context, block op.Block) error {
	_, err := h.afterJobs(ctx, posixsh.Command{
		Name: "block the minion", Script: script("block"), Interrupt: h.interrupt,
		Vars: map[string]string{"journal": encodeJournal(block.Journal), "stop": flag(block.Stop)},
	})
	if err == nil && block.Stop {
		h.facts.PID = 0
	}
	return err
}

// start returns when a ping is worth sending.
func (h *Host) start(ctx context.Context, start op.Start) (err error) {
	vars := map[string]string{
		"restart":           flag(start.Restart),
		"connections":       strconv.Itoa(start.Connections),
		"publish_ports_hex": portPattern(start.PublishPorts),
		"default_pki_dir":   "",
	}
	if h.config.Settings["pki_dir"] == nil {
		vars["default_pki_dir"] = h.facts.Layout.DefaultPKIDir
	}
	h.lastStart, err = h.afterJobs(ctx, posixsh.Command{Name: "start the minion", Script: script("start"), Vars: vars})
	if h.lastStart.Facts["exited"] != "" {
		return model.ErrMinionExited
	}
	return err
}

func (h *Host) startSyndic(ctx context.Context, start op.StartSyndic) error {
	_, err := h.change(ctx, posixsh.Command{
		Name: "get salt-syndic connected to its master", Script: script("syndic"), Timeout: serviceTimeout,
		Vars: map[string]string{"syndic_log": h.syndicLog, "publish_ports_hex": portPattern(start.PublishPorts)},
	})
	return err
}

// portPattern matches the ports as /proc/net/tcp spells them.
func portPattern(ports []int) string {
	var hex []string
	for _, port := range ports {
		hex = append(hex, fmt.Sprintf("%04X", port))
	}
	return strings.Join(hex, "|")
}
