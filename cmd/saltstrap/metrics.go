package main

import (
	"fmt"
	"io"
	"time"

	"github.com/urfave/cli/v2"

	"saltstrap/cmd/saltstrap/internal/metrics"
	"saltstrap/internal/wholefile"
)

func (s *session) metricsFlag() cli.Flag {
	return &cli.StringFlag{Name: "metrics", Category: output, Destination: &s.opts.metrics,
		Usage: "replace `FILE` with the result in Prometheus's text format, for node_exporter"}
}

// prepareMetrics finds a file that cannot be written before the run has changed anything.
func (s *session) prepareMetrics() (err error) {
	if s.opts.metrics == "" {
		return nil
	}
	if s.metrics, err = wholefile.Prepare(s.opts.metrics); err != nil {
		return usageError("--metrics: %w", err).
			WithHint("name a regular file in a directory that you can write, such as node_exporter's textfile directory")
	}
	return nil
}

// writeMetrics also reports a run that failed early, so that its last success does not stand.
func (s *session) writeMetrics(code int) error {
	if s.metrics == "" {
		return nil
	}
	run := metrics.Run{Verb: s.verb.String(), Started: s.started, Finished: time.Now(), ExitCode: code, Report: s.report}
	run.MastersOnly = s.opts.run.MastersOnly
	run.DryRun = s.opts.dryRun && run.Verb != "plan" && run.Verb != "status"
	if part := s.opts.shard; part.count > 0 {
		run.Shard = fmt.Sprintf("%d/%d", part.index, part.count)
	}
	// Anybody may read it, since node_exporter has a user of its own.
	err := s.metrics.Replace(0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, run.Text())
		return err
	})
	if err != nil {
		return fmt.Errorf("the metrics were not written: %w", err)
	}
	return nil
}
