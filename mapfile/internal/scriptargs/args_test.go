package scriptargs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

func TestHonoured(t *testing.T) {
	for text, want := range map[string]Args{
		"":                           {},
		"stable latest":              {},
		"default":                    {},
		"onedir 3006-9":              {Version: "3006.9"},
		"-- stable 3008.1-1 # note":  {Version: "3008.1-1"},
		"-P -xpython3 git v2016.3.1": {Version: "2016.3.1"},
		"-c /tmp/ -XUdfP stable\n":   {NoStart: true, Upgrade: true},
		"-C":                         {ConfigureOnly: true, Force: true},
		"-bFA m -p 'a b' -pc=1.2":    {HostSources: true, Force: true, Master: "m", Packages: []string{"a", "b", "c=1.2"}},
		`-R "m/x" -H http://u:p@h`:   {Mirror: "https://m/x", Proxy: "http://u:p@h"},
		"-lR m":                      {Mirror: "http://m"},
		"-l":                         {Mirror: "http://" + officialBase},
	} {
		got := Parse(text)
		got.Warnings, got.plainHTTP = nil, false
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v", text, got, want)
		}
	}
}

func TestRefused(t *testing.T) {
	for text, want := range map[string]string{
		"-w": "unknown flag, -w", "-XM": "-M installs a master", "-A": "no value", "stable -X": "after the install type",
		"stable 3006 x": "left over", "hunter2": "unknown install type", "stable 3005": "start at 3006", "stable 2019.2.5": "start at 3006",
		"stable 3006.x": "neither", "git": "names no release", "git 3007.x": "names no release", "daily": "not offered",
		"-g URL git v3007.1": "from source", "| tee hunter2": "shell syntax", `-H "$hunter2"`: "shell syntax", "-X\n-F": "shell syntax",
		"-H 'hunter2": "not closed", "-H ftp://hunter2": "proxy", "-R u:hunter2@m": "holds a login", "-r -R m": "both",
		"-p --force": "not a package name", "-p salt-master": "minions only",
	} {
		a := Parse(text)
		if got := fmt.Sprint(a.Errors, a.VersionError); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestNoFlagOfTheScriptIsDroppedInSilence(t *testing.T) {
	const getopts = "hvnDc:g:Gx:k:s:MSWNXCPFUKIA:i:Lp:dH:bflV:J:j:rR:T:aqQ"
	for i, flag := range getopts {
		text := "-" + string(flag)
		if strings.HasPrefix(getopts[i+1:], ":") {
			text += " value"
		}
		if a := Parse(text); flag != ':' && (reflect.DeepEqual(a, Args{}) || strings.Contains(fmt.Sprint(a.Errors), "unknown")) {
			t.Errorf("%s gave %+v", text, a)
		}
	}
}

func TestWords(t *testing.T) {
	got, err := Words(`a\ b 'c\d'"e\"\f" '' g#h \` + "\n i")
	if want := []string{"a b", `c\de"\f`, "", "g#h", "i"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-XUdfP -xpython3 stable 3006.9", `-R m/x -H 'http://u:p@h' -p "a b" -j '{"a": 1}'`, "-g u git v3007.1",
		`a\ b # c`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a := Parse(text)
		if used := strings.Join(append(a.Packages, a.Version, a.Mirror, a.Proxy), ""); len(a.Errors) == 0 &&
			strings.ContainsAny(used, " \n\"\\\x00") {
			t.Errorf("accepted %+v", a)
		}
		if words, err := Words(text); err == nil {
			if again, err := Words(shellescape.QuoteCommand(words)); err != nil || !slices.Equal(again, words) {
				t.Errorf("%q came back as %q, %v", words, again, err)
			}
		}
	})
}
