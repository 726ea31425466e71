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
	"saltstrap/internal/posixsh"
)

// serviceTimeout outlasts systemd's 90 seconds each for a stop and a start.
const serviceTimeout = 4 * time.Minute

// Block writes the journal and keeps the minion from starting, also after a
// reboot. With stop, it then ends every minion process.
func (h *Host) Block(ctx context.Context, journal model.Journal, stop bool) error {
	_, err := h.change(ctx, posixsh.Command{
		Name: "block the minion", Script: script("block"), Timeout: serviceTimeout,
		Vars: map[string]string{"journal": encodeJournal(journal), "stop": flag(stop)},
	})
	return err
}

// Unblock lifts the block and drops a staged key, without starting anything.
func (h *Host) Unblock(ctx context.Context) error {
	return h.do(ctx, "unblock the minion", `rm -f "$block_file" "$pki_dir"/minion.p??.next`, map[string]string{"pki_dir": h.pkiDir})
}

// Enable makes the minion start at boot.
func (h *Host) Enable(ctx context.Context) error {
	return h.do(ctx, "enable the service", "service_enable", nil)
}

// Disable keeps the minion from starting at boot.
func (h *Host) Disable(ctx context.Context) error {
	return h.do(ctx, "disable the service", "service_disable", nil)
}

// Start unblocks, enables and starts the minion, and reports whether it stayed up.
// It returns when a ping is worth sending.
func (h *Host) Start(ctx context.Context, start model.Start) (bool, error) {
	var ports []string
	for _, port := range start.PublishPorts {
		ports = append(ports, fmt.Sprintf("%04X", port))
	}
	var err error
	h.lastStart, err = h.change(ctx, posixsh.Command{
		Name: "start the minion", Script: script("start"), Timeout: serviceTimeout,
		Vars: map[string]string{
			"restart": flag(start.Restart), "log_file": h.logFile,
			"connections": strconv.Itoa(start.Connections), "publish_ports_hex": strings.Join(ports, "|"),
		},
	})
	return err == nil && h.lastStart.Facts["exited"] == "", err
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

// Retire ends a destroy: it lifts the block and leaves the given journal, or for
// nil no trace of ours. With shutdown, the host then powers off.
func (h *Host) Retire(ctx context.Context, journal *model.Journal, shutdown bool) error {
	vars := map[string]string{"journal": "", "shutdown": flag(shutdown)}
	if journal != nil {
		vars["journal"] = encodeJournal(*journal)
	}
	return h.do(ctx, "retire the host", script("retire"), vars)
}
