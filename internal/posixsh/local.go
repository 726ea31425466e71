package posixsh

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/sshconn/sshconfig"
)

// Local starts a root shell on this machine, by sudo -n or doas -n unless the
// operator is root. Of the login, only Exec counts, and NoSudo with it.
func Local(ctx context.Context, log sshconn.Log, login model.Login) (*Shell, error) {
	shell := newShell(sshconn.DefaultPace, log)
	how := privilege{user: sshconfig.Operator(), local: true, enter: login.Exec, noSudo: login.NoSudo && login.Exec != ""}
	if err := shell.start(ctx, launchLocal, how, sshconn.DefaultTimeout); err != nil {
		return nil, err
	}
	// There is no round trip to save, and ctx must not leave a shell behind.
	if err := shell.awaitReady(context.WithoutCancel(ctx), "its start"); err != nil {
		return nil, err
	}
	return shell, nil
}

func launchLocal(_ context.Context, _ bool, stderr io.Writer) (sshconn.Process, error) {
	cmd := exec.Command("/bin/sh", "-c", loader)
	cmd.Stderr = stderr
	// The operator's environment holds passwords, and daemons would inherit it.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	// Ctrl-C is for us to handle. The terminal stays, since sudo's ticket is tied to it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipes, exited, err := sshconn.StartPiped(cmd)
	if err != nil {
		return sshconn.Process{}, fmt.Errorf("starting a local shell: %w", err)
	}
	return sshconn.Process{Stdin: pipes, Stdout: pipes, Exited: exited, Close: func() { _ = pipes.Close() }}, nil
}
