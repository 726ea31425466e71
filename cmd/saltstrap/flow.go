package main

import (
	"context"
	"strings"

	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/cmd/saltstrap/internal/progress"
	"saltstrap/internal/fault"
	"saltstrap/mapfile"
)

// A job is what a verb brings to carryOut.
type job struct {
	fleet *mapfile.Fleet
	// ids are the hosts that plan looks at, where they are known beforehand.
	ids []string
	// plan changes nothing.
	plan func(context.Context, runner) (proposal, error)
}

// A result is a plan or an outcome.
type result struct {
	// page renders it for people.
	page func(console.Style) string
	// record puts it into the document, once it is the run's last word. The error gives the exit code.
	record func() error
}

// A proposal is a plan, and the way to carry it out.
type proposal struct {
	result
	// refusal is why the plan may only be shown.
	refusal error
	// question is empty when there is nothing to confirm.
	question string
	// changing names the hosts that would change, under a title for their progress.
	changing progress.Phase
	// onInterrupt tells what the first interrupt does to execute. It may be empty.
	onInterrupt string
	// save writes the plan for --out. It is nil for a verb that has no such flag.
	save func() error
	// execute may return both an outcome and an error.
	execute func(context.Context) (*result, error)
}

// carryOut is the one flow of every verb that plans: plan, confirm, execute, conclude.
func (s *session) carryOut(ctx context.Context, work job) error {
	if err := s.mayAsk(); err != nil {
		return err
	}
	run, err := s.openRun(ctx, work.fleet, len(work.ids))
	if err != nil {
		return err
	}
	defer run.Close()

	stop := s.track(progress.Phase{Title: "Looking at", IDs: work.ids, Brief: true})
	plan, err := work.plan(ctx, run)
	stop()
	if err := unlessInterrupted(ctx, err); err != nil {
		return err
	}
	if plan.refusal == nil {
		plan.refusal = s.checkSize(len(plan.changing.IDs))
	}
	if plan.refusal != nil || s.opts.dryRun {
		return s.stopAtPlan(plan)
	}
	// Even a plan with nothing to confirm is executed, since a master may still have to rotate its AES key.
	if plan.question != "" {
		if err := s.confirm(ctx, plan.page(s.con.Out), plan.question); err != nil {
			return err
		}
		s.log(plan.page(false))
	}
	return s.execute(ctx, plan)
}

func (s *session) stopAtPlan(plan proposal) error {
	err := s.conclude(plan.result)
	if plan.refusal != nil {
		return plan.refusal
	}
	if s.opts.out != "" {
		if err := plan.save(); err != nil {
			return err
		}
	}
	if err == nil && plan.question != "" && s.opts.detailed {
		return errPending
	}
	return err
}

func (s *session) execute(ctx context.Context, plan proposal) error {
	stopWatching := context.AfterFunc(ctx, func() {
		s.con.Say(strings.TrimSpace(plan.onInterrupt + " Interrupt again to quit at once."))
	})
	stop := s.track(plan.changing)
	outcome, err := plan.execute(ctx)
	stop()
	stopWatching()
	if outcome == nil {
		return err
	}
	if verdict := s.conclude(*outcome); err == nil {
		err = verdict
	}
	if err != nil && !s.forPeople() {
		s.con.Say(outcome.page(s.con.Err)) // The log of a failed job should say why.
	}
	return err
}

// conclude shows the last result of a run, and judges it.
func (s *session) conclude(last result) error {
	s.print(last.page(s.con.Out))
	s.log(last.page(false))
	return last.record()
}

func (s *session) checkSize(changing int) error {
	limit := s.opts.maxChanges
	if limit == nil || changing <= *limit {
		return nil
	}
	return fault.New(fault.TooManyChanges, "the plan changes %s, and --max-changes allows %d; nothing was changed",
		console.Count(changing, "host"), *limit).WithHint("if the plan is right, raise the limit or name fewer hosts")
}

// mayAsk refuses before any connection is made, so that a script that lacks --yes
// fails even when there is nothing to change.
func (s *session) mayAsk() error {
	if s.opts.yes || s.opts.dryRun || s.con.CanAsk() {
		return nil
	}
	return fault.New(fault.NotConfirmed, "this command changes things, and there is no terminal on which to confirm it").
		WithHint("add --yes to go ahead, or --dry-run to see the plan")
}

// confirm shows the plan: with the question, or under --yes as part of the output.
func (s *session) confirm(ctx context.Context, plan, question string) error {
	if s.opts.yes {
		s.print(plan + "\n")
		return nil
	}
	agreed, err := s.con.Confirm(ctx, plan, question)
	if err == nil && !agreed {
		return fault.New(fault.Declined, "not confirmed; nothing was changed")
	}
	return err
}

// unlessInterrupted returns err, or the interruption: a result that was cut short is incomplete, even without an error.
func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
