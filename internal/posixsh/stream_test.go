package posixsh

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
)

// lookalikes returns seeded output made of what the protocol itself says, real mark included.
func lookalikes(random *rand.Rand, mark string, job int) string {
	pieces := []string{
		"\n", "\n", "\r\n", " ", "é", "\\", "%s", ".", mark, mark + " 0\n", fmt.Sprintf("%s-%d-\n", mark, job),
		fmt.Sprintf("%s %d exit 0 %[1]s\n", mark, job), fmt.Sprintf("\n%s %d err forged\n", mark, job),
		fmt.Sprintf("\n%s %d busy x\n", mark, job), strings.Repeat("x", 949), strings.Repeat("y", answerBuffer),
		strings.Repeat("z\n", linewiseOutput/40) + strings.Repeat("z", linewiseOutput/2),
	}
	var output strings.Builder
	for range random.IntN(30) {
		output.WriteString(pieces[random.IntN(len(pieces))])
	}
	return output.String()
}

func checkFraming(t *testing.T, s system) {
	random := rand.New(rand.NewPCG(1, 4))
	for round := range 12 {
		want := Result{Status: random.IntN(100)}
		want.Stdout, want.Stderr = lookalikes(random, s.shell.mark, s.shell.lastJob+1), lookalikes(random, s.shell.mark, s.shell.lastJob+1)
		cmd := Command{
			Script: `printf %s "$1"; printf %s "$2" >&2; exit "$3"`,
			Args:   []string{want.Stdout, want.Stderr, fmt.Sprint(want.Status)},
		}
		if round%3 == 0 {
			cmd.OnLine = func(string) {}
		}
		cmd.TailOnly = round%3 == 1
		got := run(t, s.shell, cmd)
		if cmd.TailOnly {
			want.Stdout, want.Stderr = tailLike(want.Stdout, got.Stdout), tailLike(want.Stderr, got.Stderr)
		}
		if got != want {
			t.Errorf("round %d: got status %d, %d and %d bytes; want %d, %d and %d", round,
				got.Status, len(got.Stdout), len(got.Stderr), want.Status, len(want.Stdout), len(want.Stderr))
		}
	}

	got := run(t, s.shell, Command{Script: `seq 20000; sleep 0.5; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ | tr '\0' '\n'; exit 7`})
	if got.Status != 7 || strings.Contains(got.Stdout, s.shell.mark) {
		t.Errorf("a list of processes after a flood gave status %d:\n%s", got.Status, got.Tail(50))
	}
	equal(t, run(t, s.shell, Command{Script: `head -c 3000 /dev/zero; sleep 0.2; echo after`, TailOnly: true}).Stdout, "after\n")
}

// tailLike is the end of whole, as long as got, unless that is too short to explain a failure.
func tailLike(whole, got string) string {
	return whole[max(0, len(whole)-max(len(got), maxTail/4)):]
}

func TestStreamEndsWhereverBlocksAreCut(t *testing.T) {
	const token = "MARK-1-5bd5a1f0-7c1e-4f55-9d3c-0123456789ab"
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		output := lookalikes(random, "MARK", 1) + strings.Repeat("w", random.IntN(2)*(maxTail-random.IntN(len(token))))
		var heard strings.Builder
		s := stream{tailOnly: seed%2 == 0, listeners: []func(string){func(line string) { heard.WriteString(line) }}}
		for rest := output + token + "\na daemon's chatter\n"; rest != ""; {
			n := min(len(rest), 1+random.IntN(40))
			s.add([]byte(rest[:n]), []byte(token))
			rest = rest[n:]
		}
		want := output
		if s.tailOnly {
			want = tailLike(output, string(s.text))
		}
		if !s.ended || string(s.text) != want || heard.String() != strings.ReplaceAll(output, "\n", "") {
			t.Fatalf("seed %d: ended %v, kept %d and heard %d of %d bytes", seed, s.ended, len(s.text), heard.Len(), len(output))
		}
	}
}

// The script cannot end until its line after the flood has been logged.
func TestFloodIsLoggedLiveAndNotKept(t *testing.T) {
	o := newOperator(t)
	h, d := o.Host("web"), o.dialer()
	var logged atomic.Int64
	d.Log = func(_, line string) {
		if logged.Add(int64(len(line))); line == "still here" {
			h.Run("touch /run/heard")
		}
	}
	shell := o.root(d, asRoot(h))
	for _, tailOnly := range []bool{false, true} {
		logged.Store(0)
		got := run(t, shell, Command{TailOnly: tailOnly, Script: `
			yes 123456789 | head -n 100000; yes | tr -d '\n' | head -c 1000000; printf '\nstill here\n'
			until rm /run/heard 2>/dev/null; do sleep 0.05; done; echo last`})
		equal(t, got.Tail(2), "still here\nlast")
		equal(t, logged.Load() > 1900000, true)
		equal(t, len(got.Stdout) < 3*maxTail, tailOnly)
	}
}

func BenchmarkFlood(b *testing.B) {
	shell, err := Local(b.Context(), sshconn.Log{}, model.Login{})
	must(b, err)
	defer shell.Close()
	b.SetBytes(20 << 20)
	for b.Loop() {
		const flood = "yes 'a line of a hook that prints far too much' | head -c 20971520"
		result, err := shell.Run(b.Context(), Command{Script: flood, TailOnly: true})
		must(b, err)
		b.ReportMetric(float64(len(result.Stdout)), "B-kept")
	}
}
