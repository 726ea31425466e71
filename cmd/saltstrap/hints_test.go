package main

import (
	"strings"
	"testing"
)

func TestHintsFitTheCommandLine(t *testing.T) {
	const down = "start it, or pass --allow-down-masters to go on without it"
	for _, c := range []struct{ line, hint, want string }{
		{
			"status -c etc -m my=map web1 --exclude db --json --ask-pass", "see what would mend it: saltstrap plan web1",
			"see what would mend it: saltstrap plan --config-dir etc --map my=map --ask-pass web1",
		},
		{
			"apply -y --inventory a --inventory b --master m --batch 1",
			"saltstrap apply --repair web1; for a new key: saltstrap rekey web1",
			"saltstrap apply --inventory a --inventory b --master m --repair web1; " +
				"for a new key: saltstrap rekey --inventory a --inventory b --master m web1",
		},
		{"apply -m map --wait 1m --salt-version 3008", "saltstrap keys list shows them", "saltstrap keys list --map map shows them"},
		{"-P -y -m map", "saltstrap rekey web1", "saltstrap rekey --map map web1"},
		// Here --master only names the masters to read. Passed on, it would move the host to them.
		{"keys list -m map --master m", "saltstrap rekey web1", "saltstrap rekey --map map web1"},
		{"destroy -m map --id web1 --master m", "saltstrap destroy web1", "saltstrap destroy --map map web1"},
		{"destroy -m map web1 --master a", "saltstrap destroy --id web1 --master b", "saltstrap destroy --map map --id web1 --master b"},
		{"apply -m map", "saltstrap keys sync --from registry --watch --master m",
			"saltstrap keys sync --from registry --watch --master m"},
		{"apply -m map", down, down},
		{"keys rotate-master -m map", down, "start it"},
		{"keys list -m map", "check the firewall; --wait 10m waits for it; or mend it", "check the firewall; or mend it"},
	} {
		s := quietSession()
		if err := s.arrange(strings.Fields(c.line)); err != nil {
			t.Fatal(err)
		}
		got := s.hints().fit(c.hint)
		if again := s.hints().fit(got); got != c.want || again != got {
			t.Errorf("%s\n  got %s\nagain %s\n want %s", c.line, got, again, c.want)
		}
	}
}

func TestEveryVerbThatStopsMinionsTakesTheSameFlags(t *testing.T) {
	const flags = " -m map -y --dry-run --job-wait 5m --metrics run.prom --max-changes 3" +
		" --ping-timeout 1m --salt-version keep --packages debs"
	for _, verb := range []string{"apply", "rekey --all", "destroy --all", "keys rotate-master", "salt-cloud", "salt-cloud -d"} {
		if err := parseOnly(t, strings.Fields(verb+flags)); err != nil {
			t.Errorf("%s: %v", verb, err)
		}
	}
	if parseOnly(t, strings.Fields("-a reboot -y -m map --dry-run")) == nil {
		t.Error("a reboot takes --dry-run, and would not heed it")
	}
}
