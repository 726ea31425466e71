package install

import (
	"cmp"
	"context"
	"embed"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"saltstrap/bootstrap/internal/install/pkgfile"
	"saltstrap/internal/fault"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/saltrepo"
	"saltstrap/internal/saltversion"
)

const (
	// stateDir is common.sh's $state.
	stateDir = "/var/lib/saltstrap/install"
	// stepTimeout comes on top of the wait for locks.
	stepTimeout    = 30 * time.Minute
	upgradeTimeout = 2 * time.Hour
)

//go:embed scripts services
var files embed.FS

func embedded(name string) string {
	content, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return string(content)
}

var managerScripts = map[string][]string{
	"apt": {"policy", "apt", "repack"}, "dnf": {"rpm", "dnf"}, "yum": {"rpm", "dnf"}, "zypper": {"rpm", "zypper"}, "apk": {"apk"},
}

var sharedScripts = []string{"onedir", "upgrade", "room", "owners", "modules", "steps"}

var services = map[string]string{"systemd": "systemd.service", "openrc": "openrc.sh"}

var policyText = "policy_script=" + shellescape.Quote(embedded("scripts/policy-rc.d.sh")) + "\n"

// Guarded wraps a script so that, on a dpkg system, the packages that it installs
// do not start the minion. The script keeps its variables, input and exit status.
func Guarded(script string) string {
	return policyText + embedded("scripts/policy.sh") + embedded("scripts/guard.sh") + "(\n:\n" + script + "\n)\n"
}

// vars are shell variables for a step.
type vars map[string]string

func flag(on bool) string {
	if on {
		return "1"
	}
	return ""
}

func (j *job) script(step string) string {
	var script strings.Builder
	script.WriteString("facts() {\n" + FactsScript + "}\n" + policyText + embedded("scripts/common.sh"))
	for _, name := range slices.Concat(managerScripts[j.system.Manager], sharedScripts) {
		script.WriteString(embedded("scripts/" + name + ".sh"))
	}
	script.WriteString("step_" + step + " \"$@\"\n")
	return script.String()
}

// vars sets every variable that the scripts read.
func (j *job) vars() vars {
	s := j.system
	all := vars{
		"manager": s.Manager, "arch": s.Arch, "machine": saltrepo.MachineName(s.Arch), "init": s.Init,
		"downloader": s.Downloader, "origin": string(s.Origin), "shared": s.Shared,
		"broken": flag(s.Broken), "foreign_tree": flag(s.ForeignTree), "tarball_ratio": strconv.Itoa(pkgfile.TarballRatio),
		"proxy": string(j.Options.Proxy), "scratch": j.scratch, "extras": strings.Join(j.Options.ExtraPackages, " "),
		"upgrade": flag(j.Options.UpgradeSystem), "insecure": flag(j.Options.SkipTLSVerify),
		"interruptible": flag(j.interrupt != nil), "fetch": flag(j.fetching), "download_former": flag(j.fetching && j.Way.Download),
		"lock_wait": strconv.Itoa(int(j.LockWait.Seconds())), "lock_messages": lockMessages,
		"service": embedded("services/" + cmp.Or(services[s.Init], "sysv.sh")),
	}
	for name := range strings.FieldsSeq("repository keys key_url best version pin downgrade fresh needs tarball_url sha256") {
		all[name] = ""
	}
	return all
}

func (j *job) step(ctx context.Context, name string, extra vars, args ...string) (answer, error) {
	all := j.vars()
	maps.Copy(all, extra)
	timeout := stepTimeout
	if j.Options.UpgradeSystem {
		timeout = upgradeTimeout
	}
	result, err := j.runner.Run(ctx, posixsh.Command{
		Name: "install: " + name, Script: j.script(name), Vars: all, Args: args, Timeout: timeout + j.LockWait,
		// A tool may echo the proxy's URL.
		Private:      strings.Contains(string(j.Options.Proxy), "@"),
		KillOnCancel: name == "get", Interrupt: j.interrupt,
	})
	if err != nil {
		return answer{}, err
	}
	reply := parseAnswer(result.Stdout+"\n"+result.Stderr, j.Options.Proxy)
	if reply.all("interrupted") != nil {
		return reply, context.Canceled
	} else if result.Status != 0 {
		return reply, reply.failure(result.Status)
	}
	return reply, nil
}

// change runs a step that should leave the given version installed, and checks that it did.
func (j *job) change(ctx context.Context, name, chosen string, extra vars, args ...string) error {
	reply, err := j.step(ctx, name, j.versionVars(chosen, extra), args...)
	if err != nil || j.fetching {
		return err
	}
	return reply.expectInstalled(chosen)
}

// expectInstalled reads the facts with which a change ends.
func (a answer) expectInstalled(chosen string) error {
	installed := ParseFacts(strings.Join(a.all("fact"), "\n")).Installed
	if installed != saltversion.Clean(chosen) {
		return fault.New(fault.WrongVersion, "salt-minion %s was to be installed, but the host has %s",
			saltversion.Clean(chosen), cmp.Or(installed, "no whole minion")).
			WithHint("look for a hold, lock or exclusion on Salt's packages, and for packages left half installed")
	}
	return nil
}

// checkRoom fails unless the host has room for files of this size, and for their content.
func (j *job) checkRoom(ctx context.Context, packed, unpacked int64) error {
	_, err := j.step(ctx, "room", nil, strconv.FormatInt(packed>>10, 10), strconv.FormatInt(unpacked>>10, 10))
	return err
}

func (j *job) upload(ctx context.Context, file *os.File, path string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return j.runner.Upload(ctx, posixsh.File{Path: path, Mode: 0o644, Size: info.Size(), Content: file, TmpDir: j.Options.TmpDir})
}

// abandonOn clears away uploads if err says that they will not be used, and returns err.
func (j *job) abandonOn(ctx context.Context, err error) error {
	if err != nil {
		const patience = 5 * time.Second
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		_, _ = j.step(ctx, "abandon", nil) // The next install clears what this cannot.
	}
	return err
}
