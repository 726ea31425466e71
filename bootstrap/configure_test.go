package bootstrap

import (
	"strings"
	"sync"
	"testing"

	"saltstrap/internal/model"
	"saltstrap/internal/posixsh"
	"saltstrap/internal/sshconn"
	"saltstrap/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestMakeKey(t *testing.T) {
	bed := testbed.NewStandIn(t)
	web := bed.Host("web")
	var logged sync.Map
	dialer := &sshconn.Dialer{HostKeyPolicy: "off", Log: func(_, line string) { logged.Store(line, true) }}
	shell, err := posixsh.Dial(t.Context(), dialer, sshconn.Target{Login: model.Login{Host: web.Addr, User: "root", KeyFile: bed.Key}})
	if err != nil {
		t.Fatal(err)
	}
	defer shell.Close()
	host := New(shell, Options{})

	if pair, err := host.MakeKey(t.Context(), 2048); err != nil || pair.Public.Bits() != 2048 {
		t.Errorf("got %d bits, %v", pair.Public.Bits(), err)
	}
	for fault, program := range map[string]string{"fails": "exit 127", "makes a small key": "exec /usr/bin/openssl genrsa 1024"} {
		web.WriteFile("/usr/local/bin/openssl", "#!/bin/sh\n"+program+"\n", 0o755)
		if _, err := host.MakeKey(t.Context(), 2048); err == nil || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("an openssl that %s gives %v", fault, err)
		}
	}
	for line := range logged.Range {
		if strings.Contains(line.(string), "PRIVATE") {
			t.Errorf("the log has %q", line)
		}
	}
}
