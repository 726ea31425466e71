package testbed

import (
	"embed"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

//go:embed scripts/*.sh
var scripts embed.FS

func scriptText(name string) string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// script prepares one of the embedded scripts.
func script(name string, args ...string) *exec.Cmd {
	return tool("sh", append([]string{"-c", scriptText(name), name}, args...)...)
}

// tool prepares a program of this machine, unaffected by t.Setenv and t.Chdir.
func tool(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir = slices.Clone(startEnv), startDir
	return cmd
}

// online gives cmd the machine's network. Only downloads into the cache use it.
func online(cmd *exec.Cmd) *exec.Cmd {
	if errUnavailable != nil {
		return cmd
	}
	return tool("nsenter", append([]string{"--net=" + outsideNetwork}, cmd.Args...)...)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, out)
	}
	return nil
}
