package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
)

// serviceTimeout outlasts systemd's 90 seconds each for a stop and a start.
const serviceTimeout = 4 * time.Minute

func (h *Host) block(ctx context.Context, block op.Block) error {
	_, err := h.change(ctx, posixsh.Command{
		Name: "block the minion", Script: script("block"), Timeout: serviceTimeout,
		Vars: map[string]string{"journal": encodeJournal(block.Journal), "stop": flag(block.Stop)},
	})
	return err
}

// start returns when a ping is worth sending.
func (h *Host) start(ctx context.Context, start op.Start) (err error) {
	var ports []string
	for _, port := range start.PublishPorts {
		ports = append(ports, fmt.Sprintf("%04X", port))
	}
	h.lastStart, err = h.change(ctx, posixsh.Command{
		Name: "start the minion", Script: script("start"), Timeout: serviceTimeout,
		Vars: map[string]string{
			"restart": flag(start.Restart), "log_file": h.logFile,
			"connections": strconv.Itoa(start.Connections), "publish_ports_hex": strings.Join(ports, "|"),
		},
	})
	if h.lastStart.Facts["exited"] != "" {
		return model.ErrMinionExited
	}
	return err
}

// Diagnose asks the host why its minion might be silent to these masters.
func (h *Host) Diagnose(ctx context.Context, masters []model.Endpoint) (model.Diagnosis, error) {
	var args []string
	for _, master := range masters {
		args = append(args, master.Host, strconv.Itoa(master.RequestPort), master.Host, strconv.Itoa(master.PublishPort))
	}
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "diagnose the minion", Script: script("files", "service") + "(\n" + install.FactsScript + "\n)\n" + script("diagnose"), Args: args,
		Vars: map[string]string{"log_file": h.logFile, "log_offset": cmp.Or(h.lastStart.Facts["log_offset"], "0"), "started": h.lastStart.Facts["started"]},
	})
	diagnosis := model.Diagnosis{Version: install.ParseFacts(result.Stdout).Installed, Log: result.ErrTail(8)}
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(result.Stdout, "\n"))) {
		switch finding, subject, _ := strings.Cut(line, " "); finding {
		case "running":
			diagnosis.Running = true
		case "unresolved":
			diagnosis.Unresolved = append(diagnosis.Unresolved, subject)
		case "closed":
			diagnosis.Closed = append(diagnosis.Closed, subject)
		}
	}
	return diagnosis, err
}
