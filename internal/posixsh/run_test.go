package posixsh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
	"saltstrap/internal/text"
)

// Each system is another shell, set of utilities, or way to the root shell.
var systems = map[string]struct {
	setup string
	sudo  bool
}{
	"dash":    {setup: ":"},
	"bash":    {setup: "ln -sf bash /bin/sh; echo 'umask 077; export secret=old data=old' >/root/.bashrc"},
	"busybox": {setup: "busybox --install -s /usr/local/bin; rm /usr/local/bin/setpriv"},
	"sudo":    {setup: ":", sudo: true},
	"sudo on a terminal": {
		setup: "echo 'Defaults requiretty, use_pty, timestamp_timeout=0' >/etc/sudoers.d/tty", sudo: true,
	},
}

// system is a host with an open shell, and the way to open more.
type system struct {
	operator
	host   *testbed.Host
	target sshconn.Target
	shell  *Shell
}

func TestShellContract(t *testing.T) {
	t.Parallel()
	for name, kind := range systems {
		t.Run(name, func(t *testing.T) {
			o := newOperator(t)
			h := o.Host("web", extras, testbed.Setup(kind.setup), testbed.SSHD("MaxSessions 1"))
			target := asRoot(h)
			if kind.sudo {
				target = withPassword(h, testbed.Password)
			}
			shell := o.root(o.dialer(), target)
			for name, check := range map[string]func(*testing.T, system){
				"output": checkOutput, "input": checkInput, "surroundings": checkSurroundings, "secrecy": checkSecrecy,
				"concurrency": checkConcurrency, "stopping": checkStopping, "daemons": checkDaemons, "lock": checkLock,
				"framing": checkFraming, "interrupt": checkInterrupt, "detach": checkDetach,
			} {
				t.Run(name, func(t *testing.T) { check(t, system{o.in(t), h, target, shell}) })
			}
		})
	}
}

func checkOutput(t *testing.T, s system) {
	for script, want := range map[string]Result{
		``:                                    {},
		`echo out; echo err >&2; exit 3`:      {Stdout: "out\n", Stderr: "err\n", Status: 3},
		`printf out; printf err >&2`:          {Stdout: "out", Stderr: "err"},
		`printf '\n\n  a\\n\t%%s é\r\n\n'`:    {Stdout: "\n\n  a\\n\t%s é\r\n\n"},
		`exec >&- 2>&-; exit 4`:               {Status: 4},
		`kill -KILL $$`:                       {Status: 137},
		`kill 0`:                              {Status: 143},
		`true & wait`:                         {},
		`printf '%0951d\n%09000d' 0 0`:        {Stdout: strings.Repeat("0", 951) + "\n" + strings.Repeat("0", 9000)},
		`yes 123456789 | head -c 2000005 >&2`: {Stderr: strings.Repeat("123456789\n", 200000) + "12345"},
	} {
		for _, bulk := range []bool{false, true} {
			if got := run(t, s.shell, Command{Script: script, Bulk: bulk}); got != want {
				t.Errorf("%s, in bulk %v: got %.200s, want %.200s", script, bulk, fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}
	if broken := run(t, s.shell, Command{Script: `echo 'unclosed`}); broken.Status == 0 || broken.Stderr == "" {
		t.Errorf("a syntax error gave %+v", broken)
	}
}

func checkInput(t *testing.T, s system) {
	const odd = "it's \"$(reboot)\" `x` \\ !\n\n*\x81é\n"
	got := run(t, s.shell, Command{
		Script: `printf '[%s]' "$text" "$@"; cat`, Vars: map[string]string{"text": odd}, Args: []string{odd, "", "-n"},
	})
	equal(t, got.Stdout, "["+odd+"]["+odd+"][][-n]")
	for _, input := range [][]byte{[]byte("\n"), []byte(odd), noise(100), noise(dataFrame + 100)} {
		got := run(t, s.shell, Command{Script: "sha256sum", Stdin: input})
		equal(t, got.Stdout, fmt.Sprintf("%x  -\n", sha256.Sum256(input)))
	}
	equal(t, run(t, s.shell, Command{Script: "echo unread", Stdin: noise(200000)}), Result{Stdout: "unread\n"})
}

func checkSurroundings(t *testing.T, s system) {
	// Signals from 32 up are the C library's, and make leaves one of them ignored.
	equal(t, output(t, s.shell, `umask; pwd; echo "$LC_ALL $HOME"; readlink /proc/self/fd/0; command -v sshd
		echo ignored $((0x$(sed -n 's/^SigIgn:.//p' /proc/self/status) & 0x7fffffff))`),
		"0022\n/\nC /root\n/dev/null\n/usr/sbin/sshd\nignored 0\n")
}

func checkSecrecy(t *testing.T, s system) {
	got := run(t, s.shell, Command{
		Script: `sh -c 'cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ
			find /tmp /var/tmp /run -type f -exec cat {} +' 2>/dev/null | tr '\0' '\n' # hunter2`,
		Vars: map[string]string{"secret": "hunter2"}, Args: []string{"hunter2"}, Stdin: []byte("hunter2"),
	})
	if !strings.Contains(got.Stdout, "LC_ALL=C") || strings.Contains(got.Stdout, "hunter2") {
		t.Errorf("command lines, environments and temporary files:\n%s", got.Stdout)
	}
}

// checkConcurrency has jobs that cannot end until all have started and been heard.
func checkConcurrency(t *testing.T, s system) {
	const jobs = 6
	var started, done sync.WaitGroup
	started.Add(jobs)
	for i := range jobs {
		done.Go(func() {
			line := strings.Repeat(fmt.Sprint(i), 900)
			got, err := s.shell.Run(t.Context(), Command{
				Script: `echo started; until [ -e /run/go ]; do sleep 0.05; done; yes "$1" | head -n 30`, Args: []string{line},
				OnLine: func(line string) {
					if line == "started" {
						started.Done()
					}
				},
			})
			equal(t, err, nil)
			equal(t, got.Stdout, "started\n"+strings.Repeat(line+"\n", 30))
		})
	}
	started.Wait()
	output(t, s.shell, "touch /run/go")
	done.Wait()
}

func (s system) awaitGone(pattern string) {
	s.t.Helper()
	s.Eventually(pattern+" has ended", func() bool {
		_, err := s.host.Try(`pgrep -fx "$1"`, pattern)
		return err != nil
	})
}

func checkStopping(t *testing.T, s system) {
	_, err := s.shell.Run(t.Context(), Command{Name: "the nap", Script: `sleep 1001 & sleep 1001`, Timeout: 200 * time.Millisecond})
	isFault(t, err, "timeout", "the nap")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	got, err := s.shell.Run(ctx, Command{
		// GNU timeout moves to a process group of its own.
		Script: `/usr/bin/timeout 999 sleep 1001 & echo started; wait`, KillOnCancel: true, OnLine: func(string) { cancel() },
	})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, got.Stdout, "started\n")
	s.awaitGone("sleep 1001")
}

func checkDaemons(t *testing.T, s system) {
	lock := &Lock{Path: "/run/daemon.lock", Holder: "first"}
	shell := s.root(s.dialer(), s.target)
	run(t, shell, Command{Lock: lock, Script: `
		sh -c 'until [ -e /run/closed ]; do echo chatter; echo chatter >&2; sleep 0.05; done; seq 50000 && touch /run/survived' &`})
	must(t, shell.Close())
	s.awaitLock(lock)
	s.host.Run("touch /run/closed")
	s.Eventually("the daemon has outlived its connection", func() bool { return s.host.Exists("/run/survived") })
}

func (s system) awaitLock(lock *Lock) {
	s.t.Helper()
	s.Eventually("the lock is free", func() bool {
		_, err := s.host.Try(`flock -n "$1" true`, lock.Path)
		return err == nil
	})
}

// checkLock also shows that a script outlives its connection, and keeps the lock until it ends.
func checkLock(t *testing.T, s system) {
	lock := &Lock{Path: "/run/new/host.lock", Holder: "ops@laptop, 'pid' 7"}
	first := s.root(s.dialer(), s.target)
	isFault(t, first.CheckLock(t.Context()), "lock-lost")
	run(t, first, Command{Lock: lock})
	must(t, first.CheckLock(t.Context()))
	equal(t, s.host.Run("stat -c %a /run/new /run/new/host.lock"), "700\n600")
	_, err := first.Run(t.Context(), Command{
		Lock: lock, OnLine: func(string) { first.conn.Close() },
		Script: `echo started; until [ -e /run/finish ]; do sleep 0.05; done; seq 50000 && seq 9 >&2 && touch /run/finished`,
	})
	isFault(t, err, "connection-lost")
	isFault(t, first.CheckLock(t.Context()), "lock-lost")

	rival := Command{Script: "touch /run/rival", Stdin: []byte("stale"), Lock: &Lock{Path: lock.Path, Holder: "rival"}}
	_, err = s.shell.Run(t.Context(), rival)
	if busy, ok := errors.AsType[*BusyError](err); !ok || busy.Holder != lock.Holder || s.host.Exists("/run/rival") {
		t.Errorf("the rival got %v", err)
	}
	s.host.Run("touch /run/finish")
	s.awaitLock(lock)
	equal(t, s.host.Exists("/run/finished"), true)
	equal(t, run(t, s.shell, Command{Script: "cat", Stdin: []byte("fresh"), Lock: rival.Lock}).Stdout, "fresh")
	must(t, s.shell.CheckLock(t.Context()))
	s.host.Run(`rm "$1" && touch "$1"`, lock.Path)
	isFault(t, s.shell.CheckLock(t.Context()), "lock-lost", "replaced")
}

func checkInterrupt(t *testing.T, s system) {
	const waiting = `interrupted && exit 9; echo waiting; until interrupted; do sleep 0.05; done; touch "$1"; exit 5`
	interrupt := make(chan struct{})
	got := run(t, s.shell, Command{
		Script: waiting, Args: []string{"/run/told"}, Interrupt: interrupt, OnLine: func(string) { close(interrupt) },
	})
	equal(t, got.Status, 5)
	equal(t, run(t, s.shell, Command{Script: waiting, Interrupt: interrupt}).Status, 9)
	equal(t, run(t, s.shell, Command{Script: "interrupted", Interrupt: make(chan struct{})}).Status, 1)

	killed := s.root(s.dialer(), s.target)
	_, err := killed.Run(t.Context(), Command{
		Script: waiting, Args: []string{"/run/left"}, Interrupt: make(chan struct{}), OnLine: func(string) { killed.conn.Close() },
	})
	isFault(t, err, "connection-lost")
	s.Eventually("the script has seen that its run is gone", func() bool { return s.host.Exists("/run/left") })
}

func TestSuspendedRunLearnsThatItLostTheLock(t *testing.T) {
	s := newSystem(t)
	d := s.dialer()
	d.Pace = sshconn.Pace{Beat: time.Hour, Patience: 3 * time.Second} // as silent as a stopped process
	shell, lock := s.root(d, s.target), &Lock{Path: "/run/host.lock", Holder: "first"}
	run(t, shell, Command{Lock: lock})
	s.awaitLock(lock)
	isFault(t, shell.CheckLock(t.Context()), "lock-lost", "suspended")
}

func newSystem(t *testing.T, options ...testbed.Option) system {
	t.Helper()
	o := newOperator(t)
	h := o.Host("web", options...)
	return system{o, h, asRoot(h), o.root(o.dialer(), asRoot(h))}
}

func TestScriptThatIgnoresItsTimeoutIsKilled(t *testing.T) {
	s := newSystem(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.shell.Run(ctx, Command{
		Script: `trap '' TERM; echo started; sleep 1002`, Timeout: 2 * time.Second,
		OnLine: func(string) { _ = s.shell.Close() },
	})
	if err == nil {
		t.Error("the script ended by itself")
	}
	s.awaitGone("sleep 1002")
}

func TestCancelledScriptRunsOn(t *testing.T) {
	s := newSystem(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.shell.Run(ctx, Command{
		Script: `echo started; until [ -e /run/go ]; do sleep 0.05; done; touch /run/done`, OnLine: func(string) { cancel() },
	})
	equal(t, errors.Is(err, context.Canceled), true)
	output(t, s.shell, "touch /run/go")
	s.Eventually("the script has finished", func() bool { return s.host.Exists("/run/done") })
}

func TestRequestCutShortDoesNotRun(t *testing.T) {
	s := newSystem(t)
	s.shell.sendLine("run 1000 99 60 0 %s\ntouch /run/half")
	output(t, s.root(s.dialer(), s.target), "true")
	must(t, s.shell.Close())
	s.Eventually("the shell has ended", func() bool { return !s.host.Exists("/proc/" + s.shell.pid) })
	equal(t, s.host.Exists("/run/half"), false)
}

func TestSilenceEndsBothSides(t *testing.T) {
	s := newSystem(t)
	d := s.dialer()
	d.Pace = sshconn.Pace{Beat: 100 * time.Millisecond, Patience: 3 * time.Second}
	shell := s.root(d, s.target)
	lock := &Lock{Path: "/run/host.lock", Holder: "first"}
	run(t, shell, Command{Script: "sleep 4", Lock: lock})
	output(t, shell, "true") // heartbeats have kept it for longer than its patience

	s.host.Cut()
	_, err := shell.Run(t.Context(), Command{Stdin: noise(8 << 20)})
	isFault(t, err, "connection-lost")
	s.awaitLock(lock)
}

func TestDeadShellIsALostConnection(t *testing.T) {
	s := newSystem(t)
	_, err := s.shell.Run(t.Context(), Command{Script: `kill -KILL "$1"; sleep 1000`, Args: []string{s.shell.pid}})
	isFault(t, err, "connection-lost")
}

func TestClosedShellLeavesNoProcess(t *testing.T) {
	s := newSystem(t)
	for range 30 {
		output(t, s.shell, "true")
	}
	must(t, s.shell.Close())
	s.awaitGone(`sh -c .*|sleep (60|120.000)|cat|dd .*`)
}

func TestLogIsMaskedAndHarmless(t *testing.T) {
	o := newOperator(t)
	var log []string
	d := o.dialer()
	d.Secrets = []string{"first\nsecond", ""}
	d.Log = func(label, line string) { log = append(log, label+": "+line) }
	shell := o.root(d, withPassword(o.Host("web"), testbed.Password))
	log = nil
	run(t, shell, Command{Name: "open", Script: `printf 'a first\nsecond b\n\033[2Jvagrant\a'`})
	run(t, shell, Command{Name: "private", Script: `echo key; echo warning >&2`, Private: true})
	equal(t, strings.Join(log, "|"), "web: running open|web: a ***|web: *** b|web: ***\\a|web: running private|web: warning")
}

func TestLocal(t *testing.T) {
	testbed.New(t) // for root, or a reason to skip
	t.Setenv("SALTSTRAP_PASSWORD", "hunter2")
	shell, err := Local(t.Context(), new(sshconn.Dialer).LogOf(sshconn.Target{}), model.Login{})
	must(t, err)
	defer shell.Close()
	equal(t, output(t, shell, `id -u; echo "$SALTSTRAP_PASSWORD"`), "0\n\n")

	keys := []byte(strings.Repeat(strings.Repeat("k", 64)+"\n", 5000*13))
	equal(t, run(t, shell, Command{Script: "cat", Stdin: keys}).Stdout, string(keys))

	file := fileOf(t.TempDir()+"/new/file", noise(streamBlock+1))
	must(t, shell.Upload(t.Context(), file))
	equal(t, output(t, shell, "sha256sum <"+file.Path), fmt.Sprintf("%x  -\n", sha256.Sum256(noise(streamBlock+1))))

	for _, bad := range []Command{{Vars: map[string]string{"a;b": ""}}, {Args: []string{"\x00"}}, {Lock: &Lock{Path: "relative"}}} {
		if _, err := shell.Run(t.Context(), bad); err == nil {
			t.Errorf("%+v was run", bad)
		}
	}
	_, err = shell.Run(t.Context(), Command{Lock: &Lock{Path: file.Path + "/lock"}})
	isFault(t, err, "lock-failed", file.Path)
}

func TestTail(t *testing.T) {
	result := Result{Stdout: "one\n10%\r\x1b[1mtwo\x1b[0m\n\n", Stderr: "\tthree\x07\u202e\n" + strings.Repeat("é", 300)}
	equal(t, result.Tail(3), "two\nthree\\a\\u202e\n"+strings.Repeat("é", 250)+"...")
	equal(t, Result{}.Tail(3), "")
	equal(t, Result{Stdout: "out", Stderr: "not hunter2", mask: new(text.NewMasker("hunter2"))}.ErrTail(3), "not ***")
}

func TestDropbear(t *testing.T) {
	o := newOperator(t)
	h := o.Host("web", extras)
	h.Run("mkdir -p /etc/dropbear && dropbear -R -p 2222")
	target := withPassword(h, testbed.Password)
	target.Port, target.Wait = 2222, time.Minute
	shell := o.root(o.dialer(), target)
	checkUpload(t, h, shell, "/opt/file")
	h.Run(`echo 'Defaults requiretty' >/etc/sudoers.d/tty`)
	checkInput(t, system{shell: o.root(o.dialer(), target)})

	target = asRoot(h)
	target.Port = 2222
	d := o.dialer()
	d.HostKeyPolicy = "strict"
	o.root(d, target)
	target.User, target.Password = testbed.User, "wrong"
	o.refused(d, target, "login-refused")
}
