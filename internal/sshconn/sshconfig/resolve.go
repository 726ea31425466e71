// Package sshconfig applies the operator's OpenSSH configuration to a host. It
// asks "ssh -G", the only faithful reader of that language, and spares the
// process where no line of the configuration could matter.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"saltstrap/internal/fault"
)

const (
	systemConfig = "/etc/ssh/ssh_config"
	sshTimeout   = 30 * time.Second
	// unset stands in for ssh's default known_hosts, which ignores $HOME.
	unset = "/saltstrap-unset"
)

// Query is what the operator's files say about a login. It beats the configuration.
type Query struct {
	Host string
	Port int
	User string
	// DefaultUser is used if nothing names a user. Empty means the operator.
	DefaultUser string
	// Options are settings as for ssh -o.
	Options []string
	// ConfigFile, if set, is read in place of the operator's and the system's configuration.
	ConfigFile string
}

// Resolver reads the configuration under $HOME and the system's. Its zero value is ready.
type Resolver struct {
	// Home, if set, replaces $HOME.
	Home string

	once sync.Once
	scanner
}

// Operator returns the name of the user who runs this program.
var Operator = sync.OnceValue(func() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
})

// Names reach ssh's command line, and a shell by way of ProxyCommand.
var (
	plainHost = regexp.MustCompile(`^[\pL\pN_:][\pL\pN_.:%+@-]*$`)
	plainUser = regexp.MustCompile(`^([\pL\pN_.][\pL\pN_.@+\\ -]*\$?)?$`)
)

// Resolve may be called concurrently.
func (r *Resolver) Resolve(ctx context.Context, query Query) (Settings, error) {
	r.once.Do(func() {
		r.home = cmp.Or(r.Home, os.Getenv("HOME"))
		if current, err := user.Current(); r.home == "" && err == nil {
			r.home = current.HomeDir
		}
		r.scan(r.userConfig(), filepath.Dir(r.userConfig()), []string{"*"}, 0)
		r.scan(systemConfig, filepath.Dir(systemConfig), []string{"*"}, 0)
	})
	query.Host = strings.TrimSuffix(strings.TrimPrefix(query.Host, "["), "]")
	if !plainHost.MatchString(query.Host) || !plainUser.MatchString(query.User) {
		return Settings{}, fault.New(fault.SSHConfig, "%q as %q is not a host and a user", query.Host, query.User).
			WithHint("check ssh_host and ssh_username")
	}
	settings := r.defaults(query)
	applies := func(block []string) bool { return Matches(block, query.Host) }
	if len(query.Options) == 0 && query.ConfigFile == "" && !slices.ContainsFunc(r.blocks, applies) {
		return settings, nil
	}
	dump, err := r.askSSH(ctx, query)
	if err != nil {
		return Settings{}, err
	}
	return settings, settings.apply(dump, query.Host, r.home)
}

func (r *Resolver) userConfig() string { return filepath.Join(r.home, ".ssh", "config") }

func (r *Resolver) defaults(query Query) Settings {
	own := func(name string) string { return filepath.Join(r.home, ".ssh", name) }
	return Settings{
		HostName: query.Host, Port: cmp.Or(query.Port, 22), User: cmp.Or(query.User, query.DefaultUser, Operator()),
		IdentityFiles:    []string{own("id_rsa"), own("id_ecdsa"), own("id_ecdsa_sk"), own("id_ed25519"), own("id_ed25519_sk")},
		Agent:            os.Getenv("SSH_AUTH_SOCK"),
		UserKnownHosts:   []string{own("known_hosts"), own("known_hosts2")},
		GlobalKnownHosts: []string{"/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"},
	}
}

func (r *Resolver) askSSH(ctx context.Context, query Query) (string, error) {
	config, err := r.writeConfig(query)
	if err != nil {
		return "", fault.New(fault.SSHConfig, "cannot prepare to read the SSH configuration: %w", err).
			WithHint("check that $TMPDIR is writable, and ssh_config_file readable")
	}
	defer func() { _ = os.Remove(config) }()
	args := []string{"-G", "-F", config}
	if query.Port != 0 {
		args = append(args, "-p", strconv.Itoa(query.Port))
	}
	if query.User != "" {
		args = append(args, "-l", query.User)
	}
	for _, option := range query.Options {
		args = append(args, "-o", option)
	}
	ctx, cancel := context.WithTimeout(ctx, sshTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "ssh", append(args, "-T", "--", query.Host)...)
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	dump, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", fault.New(fault.SSHConfig, "SSH settings apply to %s, and reading them needs the ssh command", query.Host).
			WithHint("install the OpenSSH client")
	case err != nil:
		return "", fault.New(fault.SSHConfig, "ssh cannot read the settings for %s: %s", query.Host,
			cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), err.Error())).
			WithHint("fix %s or ssh_options until \"ssh -G %s\" works", cmp.Or(query.ConfigFile, r.userConfig()), query.Host)
	}
	return string(dump), nil
}

// writeConfig makes a file that reads both configurations and then supplies our
// defaults, since ssh's output does not tell a default from a choice.
func (r *Resolver) writeConfig(query Query) (string, error) {
	text := fmt.Sprintf("Include \"%s\"\nInclude %s\n", r.userConfig(), systemConfig)
	if query.ConfigFile != "" {
		// An included path would start from ~/.ssh, and be taken as a pattern.
		own, err := os.ReadFile(query.ConfigFile)
		if err != nil {
			return "", err
		}
		text = string(own) + "\n"
	}
	text += "Host *\nUserKnownHostsFile " + unset + "\n"
	if query.DefaultUser != "" {
		text += fmt.Sprintf("User \"%s\"\n", query.DefaultUser)
	}
	file, err := os.CreateTemp("", "saltstrap-ssh-*")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}
