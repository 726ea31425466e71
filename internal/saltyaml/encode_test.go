package saltyaml

import "testing"

func TestOnlyTheMinionsOwnUserLooksLikeOneToSaltsPackageScripts(t *testing.T) {
	got, err := Encode(map[string]any{"user": "salt", "grains": map[string]any{"user": "deploy"}})
	if want := "grains:\n  \"user\": deploy\nuser: salt\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
