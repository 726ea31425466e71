package bootstrap

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"saltstrap/bootstrap/internal/install"
	"saltstrap/internal/fault"
	"saltstrap/internal/op"
	"saltstrap/internal/posixsh"
)

// hookTimeout is long because a hook may be a whole highstate.
const hookTimeout = time.Hour

func (h *Host) runScript(ctx context.Context, run op.RunScript) error {
	own, args := run.Script, run.Script.Args
	var assignments []string
	for _, variable := range slices.Sorted(maps.Keys(own.Env)) {
		assignments = append(assignments, variable+"="+string(own.Env[variable]))
	}
	// Salt's bootstrap script fails when the minion that it starts exits, as a blocked one does.
	if strings.Contains(string(own.Text), `__ScriptName="bootstrap-salt.sh"`) {
		args = "-X " + args
	}
	err := h.hook(ctx, posixsh.Command{
		Name: "script " + own.Name, Script: install.Guarded(script("files", "own-script")), Stdin: []byte(own.Text), Args: assignments,
		Vars: map[string]string{"script_args": args},
	})
	// Even a script that failed may have started a minion.
	blockErr := h.block(ctx, run.Then)
	if err != nil {
		return err
	}
	if blockErr != nil {
		return blockErr
	}
	switch after, err := h.Inspect(ctx); {
	case err != nil:
		return err
	case after.Version == "":
		return fault.New(fault.HookFailed, "script %s succeeded, but installed no minion", own.Name).
			WithHint("make it install salt-minion, or remove the script setting")
	case run.Keep != "" && after.Key != run.Keep:
		return fault.New(fault.HookFailed, "script %s replaced the minion's key", own.Name).
			WithHint("make it leave keys alone, then: saltstrap rekey %s", run.Then.Journal.ID)
	}
	return nil
}

func (h *Host) runSalt(ctx context.Context, run op.RunSalt) error {
	cmd := h.saltCall(run.Name, run.Function)
	cmd.Interrupt = h.interrupt
	return h.hook(ctx, cmd)
}

func (h *Host) saltCall(name string, function []string) posixsh.Command {
	runAs := h.serviceUser
	if configuredUser(h.config) != "" {
		runAs = ""
	}
	return posixsh.Command{Name: name, Script: script("jobs", "salt-call"), Args: function, Vars: h.vars(map[string]string{"run_as": runAs})}
}

// whatFailed returns the states that failed, or else the end of the output.
func whatFailed(result posixsh.Result) string {
	said := result.Tail(8)
	return said[max(0, strings.Index("\n"+said, "\nfailed state ")):]
}

func (h *Host) hook(ctx context.Context, cmd posixsh.Command) error {
	cmd.Timeout, cmd.TailOnly = hookTimeout, true
	result, err := h.shell.Run(ctx, cmd)
	if err != nil || result.Status == 0 {
		return err
	}
	return fault.New(fault.HookFailed, "%s exited with status %d: %s", cmd.Name, result.Status, whatFailed(result)).
		WithHint("mend it and run again; the hooks that succeeded are not repeated")
}

func (h *Host) upload(ctx context.Context, local, target, tmpDir string) error {
	root, err := filepath.EvalSymlinks(local)
	if err != nil {
		return fmt.Errorf("file_map: %w", err)
	}
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		destination := path.Join(target, filepath.ToSlash(strings.TrimPrefix(file, root)))
		if file == root && strings.HasSuffix(target, "/") {
			destination = path.Join(target, filepath.Base(local))
		}
		return h.uploadFile(ctx, file, destination, tmpDir)
	})
}

func (h *Host) uploadFile(ctx context.Context, local, target, tmpDir string) error {
	info, err := os.Stat(local)
	if err != nil {
		return fmt.Errorf("file_map: %w", err)
	}
	if !info.Mode().IsRegular() {
		return fault.New(fault.HookFailed, "file_map: %s is not a regular file", local).
			WithHint("move it out of the directory, or list the files one by one")
	}
	content, err := os.Open(local)
	if err != nil {
		return fmt.Errorf("file_map: %w", err)
	}
	defer func() { _ = content.Close() }()
	return h.shell.Upload(ctx, posixsh.File{Path: target, Mode: info.Mode().Perm(), Size: info.Size(), Content: content, TmpDir: tmpDir})
}
