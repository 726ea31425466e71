package saltconf_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/saltconf"
)

func TestCommentOut(t *testing.T) {
	for _, c := range []struct {
		text, setting string
		lines         []int
	}{
		{"master: a", "master", []int{1}},
		{"\ufeffmaster: a\r\nid: x\r\n", "master", []int{1}},
		{"# ours\nid: x\nmaster:\n- a\n\n# - old\n- b\n\n# next\nuser: salt\n", "master", []int{3, 4, 7}},
		{"---\n'master': [\n  a,\n]\nmaster_port: 1\n", "master", []int{2, 3, 4}},
		{"motd: |\n  master: no\nmaster: a\n", "master", []int{3}},
		{"grains:\n  rack: 7\n  roles:\n  - web\n  dc: eu\n", "grains.roles", []int{3, 4}},
		{"grains:\n  rack: 7\nid: x\n", "grains.rack", []int{1, 2}},
		{"grains: {rack: 7}\n", "grains.rack", []int{1}},

		{"id: x", "master", nil},
		{"master: [", "master", nil},
		{"{master: a, id: x}", "master", nil},
		{"grains: {rack: 7, dc: eu}\n", "grains.rack", nil},
		{"master: &m a\nsyndic_master: *m\n", "master", nil},
		{"base: &b\n  master: a\n<<: *b\n", "master", nil},
	} {
		lines := saltconf.LinesOf(c.text, strings.Split(c.setting, ".")...)
		if !slices.Equal(lines, c.lines) {
			t.Errorf("%q: got the lines %v, want %v", c.text, lines, c.lines)
		}
		changed := saltconf.CommentOut(saltconf.CommentOut(c.text, lines), lines)
		if saltconf.Restore(changed, lines) != c.text || strings.Count(changed, saltconf.CommentMark) != len(lines) {
			t.Errorf("%q has become %q", c.text, changed)
		}
	}
}
