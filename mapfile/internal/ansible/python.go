package ansible

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"
)

var (
	interpreterLine = regexp.MustCompile(`\A#! ?(/\S*/python[\d.]*)\s`)
	versionLine     = regexp.MustCompile(`(?m)^ *python version = .*\((/.+)\)$`)
)

// findPython gives the interpreter that has Ansible's modules, which is often in a virtual environment.
func findPython(ctx context.Context) (string, error) {
	program, err := exec.LookPath("ansible-inventory")
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	if found := interpreterLine.FindSubmatch(text); found != nil {
		return string(found[1]), nil
	}
	// The program is a wrapper, as under pyenv. Asking it costs a second start of Ansible.
	version := exec.CommandContext(ctx, program, "--version")
	version.WaitDelay = time.Second
	if text, err = version.Output(); err != nil {
		return "", fmt.Errorf("ansible-inventory --version: %w", err)
	}
	if found := versionLine.FindSubmatch(text); found != nil {
		return string(found[1]), nil
	}
	return "", errors.New("ansible-inventory --version does not name its Python")
}
