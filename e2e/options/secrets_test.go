package options_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltstrap/e2e/site"
)

func TestSecretsInADropInThatAHookPrints(t *testing.T) {
	s := site.NewStandIn(t)
	masters, web := s.Masters("m1"), s.Host("web")
	s.Write("cloud", "osenv: {driver: env}\ninline_script: ['cat "+site.DropIn+"; exit 1']\n")
	s.Map(site.On(masters...)+", grains: {rack: row-seven, z1: sdb://osenv/PLAIN, z2: [sdb://osenv/ODD], zz_password: literal-hush}", web)
	for _, document := range []bool{true, false} {
		cmd := s.Command("apply -v --log-file run.log")
		cmd.Args = slices.DeleteFunc(cmd.Args, func(arg string) bool { return arg == "--json" && !document })
		cmd.Env = append(cmd.Env, "PLAIN=plain-hush", "ODD=hush \"é\\ it's\thush\nsecond-hush")
		output, _ := cmd.CombinedOutput()
		log, err := os.ReadFile(filepath.Join(s.Home, "run.log"))
		if err != nil {
			t.Fatal(err)
		}
		for _, stream := range []string{string(output), string(log)} {
			if strings.Contains(stream, "hush") || !strings.Contains(stream, "web |   rack: row-seven") || !strings.Contains(stream, "hook-failed") {
				t.Errorf("want the hook's output and failure without a secret, got:\n%s", stream)
			}
		}
	}
	if !strings.Contains(web.ReadFile(site.DropIn), "plain-hush") {
		t.Error("the host did not get the secret")
	}
}
