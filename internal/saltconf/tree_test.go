package saltconf_test

import (
	"slices"
	"strings"
	"testing"

	"saltstrap/internal/saltconf"
	"saltstrap/internal/saltyaml"
)

type files = map[string]string

const (
	main   = "/etc/salt/minion"
	first  = main + ".d/10.conf"
	second = main + ".d/9.conf"
)

func TestFilesMergeAsInSalt(t *testing.T) {
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"no files": {nil, "{}"},
		"a drop-in replaces a whole setting": {files{main: "a: {x: 1}\nb: [1]\nc: 1", first: "a: {z: 2}\nb: [2]"},
			"{a: {z: 2}, b: [2], c: 1}"},
		"drop-ins merge mappings and lists": {files{first: "a: {x: [1], z: 1}\nb: [1, 2]", second: "a: {x: [2], z: 2}\nb: [2, 3]"},
			"{a: {x: [1, 2], z: 2}, b: [1, 2, 3]}"},
		"the last in byte order wins": {files{first: "a: 1\nb: [1]", second: "a: 2\nb: two"}, "{a: 2, b: two}"},
		"only .conf files count":      {files{main + ".d/a.conf.new": "a: 1", main + ".d/sub/a.conf": "a: 1"}, "{}"},
		"a glob skips hidden files":   {files{main + ".d/.a.conf": "a: 1"}, "{}"},
		"an include replaces a drop-in's": {files{main: "include: site/*", first: "a: [1]", "/etc/salt/site/a": "a: [2]"},
			"{include: site/*, a: [2]}"},
		"a drop-in includes from its own dir": {files{first: "include: [more]\na: 1", main + ".d/more": "a: 2"}, "{include: [more], a: 2}"},
		"default_include moves the drop-ins": {files{main: "default_include: /srv/*", first: "a: 1", "/srv/b": "b: 1"},
			"{default_include: /srv/*, b: 1}"},
		"a glob negates with !": {files{main: "include: /srv/[!a]", "/srv/a": "a: 1", "/srv/b": "b: 1"},
			"{include: '/srv/[!a]', b: 1}"},
	} {
		t.Run(name, func(t *testing.T) {
			config, err := saltconf.Tree{Main: main, Files: test.files}.Resolve()
			want, _ := saltyaml.Decode([]byte(test.want))
			if err != nil || !saltyaml.Equal(config.Settings, want) {
				t.Errorf("got %s, %v; want %s", saltyaml.Inline(config.Settings), err, test.want)
			}
		})
	}
}

func TestSourcesAreInLoadingOrder(t *testing.T) {
	tree := saltconf.Tree{Main: main, Files: files{main: "port: 1", second: "port: 3"}}
	config, err := tree.With(first, "port: 2").Resolve()
	if err != nil || config.Int("port", 0) != 3 || !slices.Equal(config.Sources["port"], []string{main, first, second}) {
		t.Errorf("got %+v, %v", config, err)
	}
	if len(tree.Files) != 2 {
		t.Error("With changed the tree")
	}
}

func TestAnErrorNamesTheFile(t *testing.T) {
	for _, text := range []string{"a: [", "- a list", "include: 10.conf"} {
		if _, err := (saltconf.Tree{Main: main, Files: files{first: text}}).Resolve(); err == nil ||
			!strings.HasPrefix(err.Error(), first) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestMentionsSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"mysql.pass: x": true, "vault: {auth: {Token: x}}": true, "proxy: http://me:x@proxy": true,
		"master: salt\nsource: http://mirror/a@b": false,
	} {
		if saltconf.MentionsSecret(text) != want {
			t.Errorf("MentionsSecret(%q) is %t", text, !want)
		}
	}
}
