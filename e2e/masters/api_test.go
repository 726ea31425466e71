// Package masters_test drives the built program against real masters, set up in the ways that people run them.
package masters_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/registry/registrytest"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func keys(s *site.Site, line string) *exec.Cmd {
	return s.Saltstrap(strings.Fields("keys " + line + " --json -m map.yml -c " + s.Home)...)
}

func TestOneMasterThroughSaltAPIAndOneOverSSH(t *testing.T) {
	liveThroughAPI(site.New(t, testbed.SaltVersion(testbed.Salt3008)))
}

// readerConfig adds a user who can change no key.
const readerConfig = `external_auth: {file: {^filename: /etc/salt/api-users, reader: [{'@wheel': [key.print, key.master_key_str]}]}}`

// apiRecipe returns the master's configuration and the commands with which docs/multi-master.md sets up salt-api.
func apiRecipe(s *site.Site) (config, commands string) {
	page, err := os.ReadFile("../../docs/multi-master.md")
	if err != nil {
		s.T.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)## salt-api.*?```yaml\n(.*?)```.*?```sh\n(.*?)```").FindStringSubmatch(string(page))
	return blocks[1], blocks[2]
}

func liveThroughAPI(s *site.Site) {
	config, allowPAM := apiRecipe(s)
	api := s.Master("api", testbed.SaltInstalled("salt-api"), testbed.MasterConfig(readerConfig), testbed.SetupFunc(func(h *testbed.Host) {
		h.WriteFile("/etc/salt/master.d/saltstrap.conf", config, 0o644)
		h.Run(`useradd "$1"; echo "$1:$2" | chpasswd`, testbed.APIUser, testbed.Password)
		h.Run("ln -s api.pem /etc/salt/api.crt; ln -s api.pem /etc/salt/api.key")
	}))
	ssh, web := s.Master("ssh"), s.Host("web", site.WithSalt)
	masters, authority := []*testbed.Master{api, ssh}, registrytest.NewAuthority(s.T, api.Addr)
	url := api.StartAPI(authority.Bundle)
	s.Write("cloud", fmt.Sprintf("saltstrap: {masters: {%s: {api: {url: %q, ca: %s}}}}\n", api.Addr, url, authority.CA))
	login := func(cmd *exec.Cmd, env ...string) *exec.Cmd {
		cmd.Env = append(append(cmd.Env, "SALTAPI_USER="+testbed.APIUser, "SALTAPI_PASS="+testbed.Password), env...)
		return cmd
	}
	run := func(exit int, line string, env ...string) site.Report {
		s.T.Helper()
		return s.Finish(exit, login(s.Command(line), env...))
	}

	s.Map("minion: {"+site.Masters(masters...)+", master_type: failover}", web)
	command, _, _ := strings.Cut(allowPAM, "\n")
	run(1, "apply").Has("web", "failed master-login").Says("/etc/shadow", command)
	api.Run(allowPAM)
	api.AwaitService()
	api.AwaitAPI()
	run(1, "apply").Has("web", "failed no-preseed").Says("failover")
	// A minion that is pending signs in again after this many seconds.
	s.Map("minion: {"+site.Masters(masters...)+", acceptance_wait_time: 2}", web)
	run(0, "apply").Has("web", "changed block new-key register clear configure start accept ping")
	s.Serves(masters, web)

	untouched := s.Untouched(web)
	run(0, "apply").Has("web", "unchanged")
	run(0, "status")
	ssh.Run(`rm "$1/minions/web"`, ssh.KeyDir)
	for _, line := range []string{"sync -y --repair --from " + api.Addr, "list --check"} {
		s.Finish(0, login(keys(s, line)))
	}
	run(1, "rekey web", "SALTAPI_PASS=wrong").Has("web", "failed master-login")
	run(1, "rekey web", "SALTAPI_USER="+testbed.APIReader, "SALTAPI_EAUTH=file").Has("web", "failed api-refused")
	untouched()

	// The run is killed when the minion has a key that only one master accepts.
	old := web.MinionKey()
	rekey := s.Start(login(s.Command("rekey web")))
	rekey.Await("enable and start the minion")
	rekey.Kill()
	run(0, "apply")
	if s.Serves(masters, web); web.MinionKey() == old {
		s.T.Error("the host kept its key")
	}

	// salt-api rejects the id, and the other master remembers why.
	run(0, "revoke web --reason sold "+site.OwnSource).Has("web", "changed revoke")
	if keys := api.Keys(); len(keys.Accepted) > 0 || len(keys.Rejected) != 1 {
		s.T.Errorf("the master with salt-api holds %+v", keys)
	}
	run(1, "apply --repair").Has("web", "failed rejected").Says("sold")
	run(0, "rekey web --force")
	s.Serves(masters, web)

	// A stranger offers its key after the id has been cleared, and before our minion can.
	unblock, stranger := site.BlockPort(web, api, 4506), testbed.NewKeyPair().Public
	rekey = s.Start(login(s.Command("rekey web")))
	rekey.Await("wait for the minion's key")
	api.PutKey(testbed.Pending, "web", stranger)
	rekey.Finish(1).Has("web", "failed other-key-pending").Says(site.Fingerprint(stranger), "rotate_aes_key")
	if accepted := api.Keys().Accepted; accepted != nil {
		s.T.Errorf("accepted %v", accepted)
	}

	run(0, "destroy web").Has("web", "changed stop disable revoke clean retire")
	unblock()
	if s.Holds(masters); api.Logins() != 0 {
		s.T.Errorf("%d SSH logins to the master with salt-api", api.Logins())
	}
}
