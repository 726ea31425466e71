package mapfile

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/go-multierror"

	"saltstrap/internal/saltyaml"
)

// files is a configuration directory. DIR in a file's text stands for its path.
type files map[string]string

// secret is the password in every test, and must appear in no message.
const secret = "hunter2"

// withProfile adds provider s and profile p, unless f has its own.
func (f files) withProfile() files {
	for name, text := range map[string]string{"cloud.providers": "s: {driver: saltify}", "cloud.profiles": "p: {provider: s}"} {
		if f[name] == "" {
			f[name] = text
		}
	}
	return f
}

// oneHost is a map whose only host, web, has the given settings and the master m.
func oneHost(settings string) files {
	return files{"cloud": "minion: {master: m}", "map": "g:\n  web:\n    " + strings.ReplaceAll(settings, "\n", "\n    ") + "\n"}
}

func (f files) write(t testing.TB, options Options) Options {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700),
			os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR/", dir+"/")), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	options.ConfigDir = dir
	if _, ok := f["map"]; ok {
		options.Map = dir + "/map"
	}
	if _, ok := f["roster"]; ok {
		options.Roster = dir + "/roster"
	}
	for name := range f {
		if strings.TrimSuffix(name, filepath.Ext(name)) == "inventory" {
			options.Inventories = append(options.Inventories, filepath.Join(dir, name))
		}
	}
	return options
}

func (f files) load(t testing.TB, options Options) *Fleet {
	t.Helper()
	fleet, err := Load(f.write(t, options))
	if err != nil {
		t.Fatal(err)
	}
	return fleet
}

func (f files) host(t testing.TB) Host {
	t.Helper()
	return f.load(t, Options{}).Hosts[0]
}

// outcome gives the errors or, without any, the warnings, one a line and with their hints.
func (f files) outcome(t testing.TB, options Options) (text string, failed bool) {
	t.Helper()
	options = f.write(t, options)
	fleet, err := Load(options)
	if err == nil {
		text = describe(fleet.Warnings, options.ConfigDir)
	} else {
		text = describe(problemsOf(t, err), options.ConfigDir)
	}
	if strings.Contains(text, secret) {
		t.Errorf("a secret is shown:\n%s", text)
	}
	return text, err != nil
}

func (f files) refused(t testing.TB, options Options, want string) {
	t.Helper()
	if got, failed := f.outcome(t, options); !failed || !strings.Contains(got, want) {
		t.Errorf("%.200q:\nwant an error with %q, got (failed: %v)\n%.2000s", f, want, failed, got)
	}
}

func (f files) warned(t testing.TB, options Options, want string) {
	t.Helper()
	if got, failed := f.outcome(t, options); failed || !strings.Contains(got, want) {
		t.Errorf("%.200q:\nwant a warning with %q, got (failed: %v)\n%.2000s", f, want, failed, got)
	}
}

func problemsOf(t testing.TB, err error) []Problem {
	t.Helper()
	all, ok := errors.AsType[*multierror.Error](err)
	if !ok {
		t.Fatalf("got %v, want a multierror", err)
	}
	var list []Problem
	for _, one := range all.Errors {
		problem, ok := errors.AsType[Problem](one)
		if !ok {
			t.Fatalf("%T is not a Problem", one)
		}
		list = append(list, problem)
	}
	return list
}

func describe(problems []Problem, dir string) string {
	var out strings.Builder
	for _, problem := range problems {
		out.WriteString(problem.Error() + " (" + problem.Hint + ")\n")
	}
	return strings.ReplaceAll(out.String(), dir+"/", "")
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func sameYAML(t testing.TB, got map[string]any, want string) {
	t.Helper()
	same(t, saltyaml.Inline(got), want)
}

func ids(hosts []Host) string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.ID)
	}
	return strings.Join(names, " ")
}
