package saltyaml

import (
	"errors"
	"strings"
	"testing"
)

// FuzzDecode checks that any text is either refused with an Error, or gives settings that can be written and read back.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"master: [a, b]\nid: 007\ngrains: {rack: 0644, on: yes, at: 12:30, ratio: 1.5e+3, none: ~}",
		"base: &b {x: 1}\nother:\n  <<: [*b, {y: .inf}]\n  z: !!str 1\n",
		"text: |\n  one\n  two\nfolded: >-\n  a\n  b\n'quoted key': \"\\u00e9\\x00\"\n",
		"? complex\n: - [1_000, 0x1F, -0b11]\n  - {}\n",
		"a: 1\na: 2", "a: [", "- list", "a: 1\n---\nb: 2", "\ta: *gone",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := Decode([]byte(text))
		if err != nil {
			if mistake, ok := errors.AsType[Error](err); !ok || mistake.Message == "" || mistake.Line > len(text)+2 {
				t.Fatalf("got %#v", err)
			}
			return
		}
		written, err := Encode(settings)
		if err != nil && strings.Contains(err.Error(), "a key is longer") {
			return
		}
		again, mistake := Decode(written)
		if err != nil || mistake != nil || !Equal(again, settings) {
			t.Fatalf("%s is written as\n%s\nand read as %s: %v, %v", Inline(settings), written, Inline(again), err, mistake)
		}
	})
}
