package saltversion

import (
	"cmp"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"3007.8": "3007.8", "3007.8-0": "3007.8", "3008.1-1": "3008.1-1", "1:3004.1+dfsg-2": "3004.1", "v2016.3.1": "2016.3.1",
		"3005.4-1.el9": "3005.4", "3006.0-150500.4.1": "3006.0", "3007.1-r2": "3007.1", "3008.0~rc2-0": "3008.0rc2",
		"3007.8+12.gabcdef": "3007.8", "unknown": "unknown", "": "",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCompare(t *testing.T) {
	ascending := strings.Fields("unknown 2016.3.1 2016.11.0 3000 3006.9 3006.10 3008.0rc1 3008.0rc2 3008.0 3008.1")
	for i, a := range ascending {
		for j, b := range ascending {
			if got := Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%s, %s) = %d", a, b, got)
			}
		}
	}
	if Compare("3008.1-1", "3008.1") != 0 || ComparePackages("3008.1-1", "3008.1-0") != 1 {
		t.Error("a revision must count between packages, and only there")
	}
}

func TestChoose(t *testing.T) {
	offers := strings.Fields("3006.9 3006.10 3007.1 3007.10 3008.1-1 3008.1-0 3009.0~rc1 junk")
	for want, chosen := range map[Want]string{
		{}:                               "3008.1-1",
		{Pin: "3006"}:                    "3006.10",
		{Pin: "3007.1"}:                  "3007.1",
		{Pin: "3008.1"}:                  "3008.1-1",
		{Pin: "3008.1-2"}:                "",
		{Pin: "3009"}:                    "",
		{Pin: "3009.0rc1"}:               "3009.0~rc1",
		{Pin: "3008", Ceiling: "3006.9"}: "3008.1-1",
		{Ceiling: "3007.8"}:              "3007.1",
		{Ceiling: "3007.0"}:              "3006.10",
		{Ceiling: "3008.1"}:              "3008.1-1",
		{Ceiling: "3009.0"}:              "3008.1-1",
		{Ceiling: "3005.1"}:              "",
	} {
		if got, found := want.Choose(offers); got != chosen || found != (chosen != "") {
			t.Errorf("%#v chose %q, want %q", want, got, chosen)
		}
	}
}

func TestList(t *testing.T) {
	got := List(strings.Fields("3007.1-0 3007.1 3006.10 3006.0 3006.1 3006.2 3006.9"))
	if want := "3006.0 to 3006.10, 3007.1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
