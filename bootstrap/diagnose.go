package bootstrap

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
)

// Diagnose asks the host why its minion might be silent to these masters.
func (h *Host) Diagnose(ctx context.Context, masters []model.Endpoint) (model.Diagnosis, error) {
	var args []string
	for _, master := range masters {
		args = append(args, master.Host, strconv.Itoa(master.RequestPort), master.Host, strconv.Itoa(master.PublishPort))
	}
	started := h.lastStart.Facts["started"]
	result, err := h.shell.Run(ctx, posixsh.Command{
		Name: "diagnose the minion", Script: helpers + "(\n" + install.FactsScript + "\n)\n" + script("diagnose"), Args: args,
		Vars: h.vars(map[string]string{
			"log_offset": cmp.Or(h.lastStart.Facts["log_offset"], "0"), "started": started,
			"sock_dir": h.facts.PathFor(h.config, "sock_dir", "/var/run/salt/minion"),
		}),
	})
	diagnosis := model.Diagnosis{
		Started: started != "", Config: h.config, Version: install.ParseFacts(result.Stdout).Installed, Log: result.ErrTail(200),
	}
	for _, line := range slices.Compact(slices.Sorted(strings.SplitSeq(result.Stdout, "\n"))) {
		switch finding, subject, _ := strings.Cut(line, " "); finding {
		case "running":
			seconds, _ := strconv.Atoi(subject)
			diagnosis.Running, diagnosis.Age = true, time.Duration(seconds)*time.Second
		case "unresolved":
			diagnosis.Unresolved = append(diagnosis.Unresolved, subject)
		case "closed":
			diagnosis.Closed = append(diagnosis.Closed, subject)
		case "full":
			diagnosis.Full = append(diagnosis.Full, subject)
		}
	}
	return diagnosis, err
}

// Resolve returns the addresses that the host finds for each name. It leaves out a name that has none.
func (h *Host) Resolve(ctx context.Context, names []string) (map[string][]string, error) {
	result, err := h.shell.Run(ctx, posixsh.Command{Name: "resolve the masters' names", Script: script("resolve"), Args: names})
	addresses := map[string][]string{}
	for line := range strings.Lines(result.Stdout) {
		if words := strings.Fields(line); len(words) == 2 && !slices.Contains(addresses[words[0]], words[1]) {
			addresses[words[0]] = append(addresses[words[0]], words[1])
		}
	}
	return addresses, err
}
