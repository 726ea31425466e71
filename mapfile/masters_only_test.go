package mapfile

import (
	"strings"
	"testing"
)

func TestMastersOnlyNeedsNoneOfTheHostsCredentials(t *testing.T) {
	f := oneHost("key_filename: /no/such/key\nsudo_password: sdb://env/SALTSTRAP_UNSET\nfile_map: {/no/such/file: /etc/motd}")
	f["cloud"] += "\nenv: {driver: env}"
	if _, failed := f.outcome(t, Options{}); !failed {
		t.Error("a command that logs in went without them")
	}
	if text, failed := f.outcome(t, Options{MastersOnly: true}); failed || text != "" {
		t.Errorf("got %s", text)
	}
	for needed, cloud := range map[string]string{
		"/no/key/to/m":   f["cloud"] + "\nsaltstrap: {masters: {m: {key_filename: /no/key/to/m}}}",
		"SALTSTRAP_NO_M": "env: {driver: env}\nminion: {master: sdb://env/SALTSTRAP_NO_M}",
	} {
		f["cloud"] = cloud
		if text, failed := f.outcome(t, Options{MastersOnly: true}); !failed || !strings.Contains(text, needed) {
			t.Errorf("%s: got %s", needed, text)
		}
	}
}
