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
	"saltstrap/internal/posixsh"
)

// hookTimeout is long because a hook may be a whole highstate.
const hookTimeout = time.Hour

// RunCommand runs a line of the user's shell text as root.
func (h *Host) RunCommand(ctx context.Context, name, line string) error {
	return h.hook(ctx, posixsh.Command{Name: name, Script: `eval "$line"`, Vars: map[string]string{"line": line}})
}

// RunSalt runs a Salt function on the host, which must be enrolled.
func (h *Host) RunSalt(ctx context.Context, name string, function ...string) error {
	return h.hook(ctx, posixsh.Command{Name: name, Script: `salt-call --retcode-passthrough --no-color "$@"`, Args: function})
}

// RunScript runs the user's own deploy script. args is shell text.
func (h *Host) RunScript(ctx context.Context, name, text, args string, env map[string]string) error {
	var assignments []string
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		assignments = append(assignments, variable+"="+env[variable])
	}
	// Salt's bootstrap script fails when the minion that it starts exits, as a blocked one does.
	if strings.Contains(text, `__ScriptName="bootstrap-salt.sh"`) {
		args = "-X " + args
	}
	return h.hook(ctx, posixsh.Command{
		Name: name, Script: install.Guarded(script("files", "own-script")), Stdin: []byte(text), Args: assignments,
		Vars: map[string]string{"script_args": args},
	})
}

func (h *Host) hook(ctx context.Context, cmd posixsh.Command) error {
	cmd.Timeout = hookTimeout
	result, err := h.shell.Run(ctx, cmd)
	if err != nil || result.Status == 0 {
		return err
	}
	return fault.New(fault.HookFailed, "%s exited with status %d: %s", cmd.Name, result.Status, result.Tail(8)).
		WithHint("mend it and run again; the hooks that succeeded are not repeated")
}

// Upload copies a local file, or the files in a directory, with their permissions.
func (h *Host) Upload(ctx context.Context, local, target, tmpDir string) error {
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
		return fault.New(fault.HookFailed, "file_map: %s is not a regular file", local).WithHint("move it out of the directory, or list the files one by one")
	}
	content, err := os.Open(local)
	if err != nil {
		return fmt.Errorf("file_map: %w", err)
	}
	defer func() { _ = content.Close() }()
	return h.shell.Upload(ctx, posixsh.File{Path: target, Mode: info.Mode().Perm(), Size: info.Size(), Content: content, TmpDir: tmpDir})
}
