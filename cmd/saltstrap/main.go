// Command saltstrap turns machines that answer SSH into Salt minions.
//
// This package holds the verbs and flags. A verb reports how it went by the error
// that it returns; only finish turns that into a message and an exit code.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"saltstrap/cmd/saltstrap/internal/console"
)

// version is set by the Makefile.
var version string

func main() {
	markCrashes()
	// A run mostly waits, so it can afford to collect more often. That lowers a big fleet's peak memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	s := newSession(console.New(os.Stdin, os.Stdout, os.Stderr))
	os.Exit(s.run(interruptible(), os.Args[1:]))
}

// markCrashes keeps a panic from exiting with Go's 2, which here means "changes are pending".
func markCrashes() {
	debug.SetTraceback("crash")
	exitOnAbort()
}

// interruptible ends the context at the first signal, and the process at the second.
func interruptible() context.Context {
	// A closed pipe, as in "| head", must not kill a run half way.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel()
		// A lost terminal sends SIGHUP more than once, so that is no request to quit.
		for <-signals == syscall.SIGHUP {
			continue
		}
		os.Exit(exitInterrupted)
	}()
	return ctx
}
