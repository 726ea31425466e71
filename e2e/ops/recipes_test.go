package ops_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

const recipes = "../../docs/ci/"

func TestActionlintAcceptsTheWorkflow(t *testing.T) {
	if _, err := exec.LookPath("actionlint"); err != nil && os.Getenv("CI") == "" {
		t.Skip("actionlint is not installed; make setup installs it")
	}
	lint := exec.Command("actionlint", "-config-file", recipes+"actionlint.yaml", recipes+"github.yml")
	if said, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, said)
	}
}

// runner runs the scripts of the recipes in the operator's home, as the two services do.
type runner struct {
	*site.Site
	github struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	gitlab map[string]yaml.Node
}

const sudoPassword = "hunter2-in-no-plan"

func newRunner(s *site.Site) *runner {
	r, text := &runner{Site: s}, func(name string) []byte {
		content, err := os.ReadFile(recipes + name)
		if err != nil {
			s.T.Fatal(err)
		}
		return content
	}
	s.Write("ci/salt.sh", string(text("salt.sh")))
	err := os.Chmod(filepath.Join(s.Home, "ci/salt.sh"), 0o700)
	if err = errors.Join(err, yaml.Unmarshal(text("github.yml"), &r.github), yaml.Unmarshal(text("gitlab.yml"), &r.gitlab)); err != nil {
		s.T.Fatal(err)
	}
	return r
}

// step returns the script of a GitHub job's nth run step, from 0.
func (r *runner) step(job string, n int) string {
	var scripts []string
	for _, step := range r.github.Jobs[job].Steps {
		if step.Run != "" {
			scripts = append(scripts, step.Run)
		}
	}
	return scripts[n]
}

func (r *runner) gitlabJob(name string) string {
	var job struct{ Script string }
	node := r.gitlab[name]
	if err := node.Decode(&job); err != nil || job.Script == "" {
		r.T.Fatalf("the job %s has no script: %v", name, err)
	}
	return job.Script
}

// command runs the script from a file, since bash -c would replace itself with the last command unasked.
func (r *runner) command(script string) *exec.Cmd {
	r.Write("step.sh", script)
	cmd := exec.Command("bash", "-e", "step.sh")
	cmd.Dir = r.Home
	cmd.Env = append(r.Env(), "CI=true", "SSH_KEY="+read(r.Site, ".ssh/id_ed25519"), "SUDO_PASSWORD="+sudoPassword,
		"GITHUB_STEP_SUMMARY=summary", "GITHUB_OUTPUT=output", "SALT_CONFIG_DIR="+r.Home,
		"PATH="+filepath.Dir(r.Binary())+":"+os.Getenv("PATH"))
	return cmd
}

func (r *runner) run(exit int, script string, says ...string) {
	r.T.Helper()
	cmd := r.command(script)
	out, _ := cmd.CombinedOutput()
	if r.T.Logf("$ %s\n%s", script, out); cmd.ProcessState.ExitCode() != exit {
		r.T.Fatalf("exit code %d, want %d", cmd.ProcessState.ExitCode(), exit)
	}
	contains(r.T, script, string(out), says...)
}

func TestTheRecipesDoOnlyWhatWasReviewed(t *testing.T) {
	s := site.New(t)
	masters := s.Masters("m1")
	m, a, b, r := masters[0], s.Host("a", site.WithSalt), s.Host("b", site.WithSalt), newRunner(s)
	on := site.On(m) + `, inline_script: [{{ ("echo " ~ salt['environ.get']('SUDO_PASSWORD', '') ~ " >>/root/ran") | json }}]`
	off := fmt.Sprintf("  - gone: {ssh_host: %s, ssh_port: 1, %s}\n", a.Addr, site.On(m))
	s.Write("cloud", "saltstrap: {batch: 1}")
	s.MapOf(site.Entry(a, on), site.Entry(b, on), off)
	s.Run(1, "plan") // The operator's machine learns the host keys.
	s.Write("known_hosts", read(s, ".ssh/known_hosts"))

	// A host that fails keeps nobody from reviewing and applying the rest.
	r.run(0, r.step("validate", 0))
	r.run(1, r.step("plan", 0))
	r.run(0, r.step("plan", 1))
	contains(t, "the summary", read(s, "summary"), "    Plan: 2 to change, 0 unchanged, 1 failed.", "run inline_script line 1")
	contains(t, "the job's output", read(s, "output"), "changes=true")
	saved := read(s, "salt-plan.json")
	contains(t, "the plan", saved, `"seal": "`, `"host_key": "ssh-ed25519 SHA256:`, `"--batch=1"`)
	hook := fmt.Sprintf("%.4x", sha256.Sum256([]byte("echo "+sudoPassword+" >>/root/ran")))
	if strings.Contains(saved, sudoPassword) || strings.Contains(saved, hook) ||
		strings.Contains(saved, a.Run("sha256sum /etc/ssh/ssh_host_*_key")[:64]) {
		t.Errorf("the plan gives away the password:\n%s", saved)
	}

	// GitHub cancels a job by signalling the step's first process.
	cancelled := s.Start(r.command(r.step("apply", 0)))
	cancelled.Await("a: register")
	if err := syscall.Kill(cancelled.PID(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if exit := cancelled.Wait(); exit != 130 || b.Exists(site.Journal) || !strings.Contains(cancelled.Progress(), "safe point") {
		t.Errorf("the cancelled job ended with %d, or went on to b:\n%s", exit, cancelled.Progress())
	}
	killed := s.Start(r.command(r.step("apply", 0)))
	killed.Await("b: register")
	killed.Kill()
	r.run(1, r.step("apply", 0), "Changed: b", "when the plan was made")
	s.Serves(masters, a, b)
	untouched := s.Untouched(a, b)
	r.run(1, r.step("apply", 0), "Result: 0 changed, 2 unchanged, 1 failed.")
	if untouched(); a.ReadFile("/root/ran") != sudoPassword+"\n" {
		t.Errorf("the hook of a wrote %q", a.ReadFile("/root/ran"))
	}

	// After the review somebody stops b, which the plan does not change.
	s.MapOf(site.Entry(a, on+", grains: {rack: 7}"), site.Entry(b, on))
	r.run(0, r.gitlabJob("validate"))
	r.run(0, r.gitlabJob("plan"), "+ grains.rack: 7")
	b.StopMinion()
	stillStopped := s.Untouched(b)
	r.run(0, r.gitlabJob("apply"), "Result: 1 changed, 1 unchanged.")
	s.Sees(m, "a", "grains.get rack", "7")

	// A setting that would silence every minion is merged and not applied. Both keys are due.
	bad := "minion: {master_port: 1, " + site.Masters(m) + "}"
	s.MapOf(site.Entry(a, bad), site.Entry(b, bad))
	stillStopped()
	for _, h := range []*testbed.Host{a, b} {
		h.Run(`sed -i 's/"key_date": "[0-9]*/"key_date": "2001/' "$1"`, site.Journal)
	}
	stillStopped, oldKey := s.Untouched(b), a.MinionKey()
	r.run(0, r.step("nightly", 0), "Changed: a", "Skipped: b", "differs from the map")
	r.run(1, r.step("nightly", 1), "Failed (minion-stopped): b")
	if stillStopped(); a.MinionKey() == oldKey {
		t.Error("a has its old key")
	}
	m.AwaitPing("a")

	s.MapOf(site.Entry(a, on+", grains: {rack: 7}"), site.Entry(b, on))
	s.Run(0, "destroy b")
	r.run(0, r.gitlabJob("rekey"), "2 skipped")
	r.run(1, r.gitlabJob("status"), "Failed (not-enrolled): b")
	s.Serves(masters, a)
	s.Run(0, "plan b").Says("it was destroyed on " + time.Now().UTC().Format("2006-01-"))
}
