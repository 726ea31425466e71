package main

import "testing"

func TestMalformedValuesAreRefused(t *testing.T) {
	for flag, values := range map[string][]string{
		"--older-than":           {"90", "d", "-1d", "1h2d", "3w", "999999d", "9999999999999d"},
		"--batch":                {"0", "-1", "101%", "%", "1.5", "5 %", "1,", "1,,2", "1,0", "1;5"},
		"--tolerate-unreachable": {"-1", "0.5%", "all"},
		"--shard":                {"1", "0/2", "3/2", "1/0", "1/2/3", "a/b"},
		"--parallel":             {"0", "0x10", "99999999999999999999"},
		"--max-failures":         {"-1", "101%", "1,2"},
		"--pause":                {"5", "-1s"},
	} {
		for _, value := range values {
			if parseOnly(t, []string{"rekey", "--all", flag, value}) == nil {
				t.Errorf("%s %s was taken", flag, value)
			}
		}
	}
}
