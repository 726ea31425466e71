package posixsh

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/wait"
)

// FuzzFraming sends bytes through the real sh/serve.sh in both directions, and wants them unchanged.
func FuzzFraming(f *testing.F) {
	f.Add("out\n", "err", []byte("in"), uint16(0), uint8(0))
	f.Add("MARK JOB exit 0 MARK\n", "\nMARK JOB busy x\nMARK-JOB-\n", noise(100), uint16(1), uint8(1))
	f.Add("\\c%s\r\n\x01\x7f\x81\x88'é\n\n", " \t.", []byte("run 1 1\n\\0000"), uint16(949), uint8(2))
	f.Add("a line\n", ".", []byte{0}, uint16(linewiseOutput+1), uint8(0))
	// With a prefix and NoSudo, the shell stays that of whoever runs the test.
	shell, err := Local(f.Context(), sshconn.Log{}, model.Login{Exec: "env", NoSudo: true})
	must(f, err)
	defer shell.Close()

	f.Fuzz(func(t *testing.T, stdout, stderr string, stdin []byte, padding uint16, mode uint8) {
		// Output is text, so it has no NUL. The padding reaches the limits of a line and of line-wise output.
		fill := strings.NewReplacer("MARK", shell.mark, "JOB", fmt.Sprint(shell.lastJob+1), "\x00", "").Replace
		stdout, stderr = strings.Repeat("x", int(padding))+fill(stdout), fill(stderr)
		cmd := Command{
			Script: `sha256sum; printf %s "$1"; printf %s "$stderr" >&2; exit 3`,
			Args:   []string{stdout}, Vars: map[string]string{"stderr": stderr}, Stdin: stdin, TailOnly: mode%3 == 1,
		}
		if mode%3 == 2 {
			cmd.OnLine = func(string) {}
		}
		got := run(t, shell, cmd)
		want := Result{Stdout: fmt.Sprintf("%x  -\n%s", sha256.Sum256(stdin), stdout), Stderr: stderr, Status: 3}
		if cmd.TailOnly {
			want.Stdout, want.Stderr = tailLike(want.Stdout, got.Stdout), tailLike(want.Stderr, got.Stderr)
		}
		if got != want {
			t.Errorf("got status %d, %q and %q", got.Status, got.Stdout, got.Stderr)
		}
	})
}

// FuzzAnswers reads whatever a machine may send. A job may end only on answers that carry the shell's mark.
func FuzzAnswers(f *testing.F) {
	f.Add([]byte("MARK 1 pid 7\nMARK 1 out a\nMARK 1 exit 0 T\nMARK 1 out T\nMARK 1 err+ VAo=\n"), uint16(0), false)
	f.Add([]byte("MARK 1 exit \nMARK 1 out \nMARK 1 err+ !\nMARK 1 late\nMARK -1\nMARK 1 unlockable\n"), uint16(0), true)
	f.Add([]byte("MARK 1 out+ YSBiIGMgZCBlIGYg\n"), uint16(9000), true)
	f.Add([]byte("1 held\n1 exit 0 T\n1 out T\n1 err T\n"), uint16(0), false)
	f.Fuzz(func(t *testing.T, answers []byte, repeats uint16, tailOnly bool) {
		answers = bytes.Repeat(answers, 1+min(int(repeats), 8*maxTail/(1+len(answers))))
		shell := newShell(sshconn.DefaultPace, sshconn.Log{})
		shell.mark = "MARK"
		j := shell.newJob(Command{TailOnly: tailOnly})
		shell.receive(bufio.NewReaderSize(bytes.NewReader(answers), answerBuffer))
		if wait.IsDone(j.done) && !bytes.Contains(answers, []byte("MARK ")) {
			t.Error("noise ended the job")
		}
		got := j.result()
		if kept := max(len(got.Stdout), len(got.Stderr)); kept > len(answers) || tailOnly && kept > 4*maxTail {
			t.Errorf("kept %d of %d bytes", kept, len(answers))
		}
	})
}
