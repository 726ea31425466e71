//go:build long

package keys_test

import (
	"testing"

	"saltstrap/e2e/site"
	"saltstrap/internal/testbed"
)

func TestAMinionFailsOverBetweenMastersThatSignTheirOwnKeys(t *testing.T) {
	s := operate(site.New(t))
	signs := testbed.MasterConfig("master_sign_pubkey: true")
	// The map's order is not that of the addresses.
	second, first := s.Master("second", signs), s.Master("first", signs, testbed.OwnKeyPair())
	unsigned, web := s.StoppedMaster("unsigned", testbed.OwnKeyPair()), s.Host("web", site.WithSalt)
	s.Map(site.On(first, unsigned), web)
	s.Run(1, "apply").Has("web", "failed master-signing")
	s.Holds([]*testbed.Master{first})

	s.Map("minion: {"+site.Masters(first, second)+", master_type: failover, verify_master_pubkey_sign: true}", web)
	s.Run(0, "apply")
	first.AwaitPing("web")

	// A monitor learns only from the map that one master's answer is enough.
	s.Shell("saltstrap import --master " + first.Addr + " --master " + second.Addr + " >imported.yml")
	s.says(s.Shell("cat imported.yml"), "master_type: failover")
	s.says(s.Shell("saltstrap status -m imported.yml --masters-only"), "1 healthy")
	first.StopService()
	second.AwaitPing("web")
	s.Holds([]*testbed.Master{first, second}, web)
}
