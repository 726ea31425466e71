package rootshell_test

import (
	"testing"
	"time"
)

func TestAKeyThatWasPutBackIsOldButNewlyPlaced(t *testing.T) {
	_, machine, open := start(t)
	machine.Run(`echo key >/root/web && touch -d '200 days ago' /root/web && cp -p /root/web "$1/minions/"`, machine.KeyDir)
	m := open()
	if written, err := m.Written(t.Context(), "web"); err != nil || time.Since(written["web"]).Round(24*time.Hour) != 200*24*time.Hour {
		t.Errorf("written: %v, %v", written, err)
	}
	if placed, err := m.Placed(t.Context(), "web"); err != nil || time.Since(placed["web"]) > time.Hour {
		t.Errorf("placed: %v, %v", placed, err)
	}
}
