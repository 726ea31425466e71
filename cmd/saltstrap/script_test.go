package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){program: main, "crash": crash})
}

// crash fails in another goroutine, in the way that its argument names.
func crash() {
	markCrashes()
	var missing *session
	go map[string]func(){
		"panic": func() { panic("on purpose") },
		"nil":   func() { missing.loaded = true },
		"fatal": new(sync.Mutex).Unlock,
	}[os.Args[1]]()
	time.Sleep(time.Hour)
}

// TestScripts drives the real program through what needs no host.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Condition: func(string) (bool, error) { return os.Getenv("CI") != "", nil }, // [ci]
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "one-document": oneDocument},
	})
}

// exits CODE COMMAND... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// one-document checks that stdout is one JSON object with a list of hosts.
func oneDocument(ts *testscript.TestScript, _ bool, _ []string) {
	var doc struct{ Hosts []struct{ ID string } }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &doc))
	if doc.Hosts == nil {
		ts.Fatalf("no list of hosts")
	}
}
