package mapfile

import (
	"strings"
	"testing"
)

func TestForeignIDs(t *testing.T) {
	fleet := files{
		"cloud":           "minion: {master: m}\nsaltstrap: {unmanaged: salt1}",
		"cloud.providers": "s: {driver: saltify}\naws: {driver: ec2}",
		"cloud.profiles":  "p: {provider: s}\nvm: {provider: aws}",
		"map":             "saltstrap: {unmanaged: ['db*', 'lab[!0]']}\np: [web, db1]\nvm:\n  - cache\n  - queue: {minion: {id: mq}}\n",
		"inventory.json":  `{"all": {"hosts": ["win"]}, "_meta": {"hostvars": {"win": {"ansible_connection": "winrm"}}}}`,
	}.load(t, Options{})
	foreign := fleet.Foreign()
	for want, ids := range map[bool]string{true: "salt1 db2 lab1 cache cache.example.com mq win",
		false: "web db1 lab0 salt1.example.com cache2 old"} {
		for id := range strings.FieldsSeq(ids) {
			if foreign(id) != want {
				t.Errorf("%s: foreign is %v", id, !want)
			}
		}
	}
}

func TestMistakesInUnmanaged(t *testing.T) {
	for value, want := range map[string]string{"['db[1']": "not a valid glob", "'a, b'": "not one glob",
		"[{a: b}]": "each item of unmanaged"} {
		if text, failed := oneHost("saltstrap: {unmanaged: "+value+"}").outcome(t, Options{}); !failed || !strings.Contains(text, want) ||
			!strings.Contains(text, "map:3") {
			t.Errorf("%s gives: %s", value, text)
		}
	}
}
