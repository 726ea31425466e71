package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
	"go.yaml.in/yaml/v4"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"saltstrap/cmd/saltstrap/internal/cmdline"
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/mapfile"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```$")
	fileComment = regexp.MustCompile(`^# (\S*(?:map|roster)\S*|/etc/salt/cloud\S*)\n`)
	prompted    = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)`)
	mention     = regexp.MustCompile(`(?m)(^|[ /(])saltstrap +[-a-z]`)
	// ciExpression is GitHub's ${{ ... }}, which is gone by the time a shell sees the line.
	ciExpression = regexp.MustCompile(`\$\{\{.*?\}\}`)
)

// TestDocs checks the examples. Each saltstrap command in a code block must parse,
// and each YAML block whose first line names a map, roster or cloud file must load,
// together with the cloud files above it on its page.
func TestDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	commands := 0
	for _, page := range slices.Concat(readme, pages) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			for _, match := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
				indent, language := match[1], match[2]
				block := strings.TrimPrefix(strings.ReplaceAll(match[3], "\n"+indent, "\n"), indent)
				if file := fileComment.FindStringSubmatch(block); file != nil && strings.HasPrefix(language, "y") {
					checkFile(t, dir, file[1], block)
					continue
				}
				for _, script := range scriptsIn(t, language, block) {
					commands += checkScript(t, script)
				}
			}
		})
	}
	if commands == 0 {
		t.Error("no example was found")
	}
}

func TestHelpHasExamplesThatParse(t *testing.T) {
	app := quietSession().app
	checkScript(t, app.UsageText)
	for _, verb := range cmdline.Leaves(app.VisibleCommands()) {
		if checkScript(t, verb.UsageText) == 0 {
			t.Errorf("%s has no example", verb)
		}
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	for _, verb := range cmdline.Leaves(quietSession().app.VisibleCommands()) {
		pages := []string{"cli.md"}
		if verb.Name == "salt-cloud" {
			pages = append(pages, "migrating.md")
		}
		var page []byte
		for _, name := range pages {
			text, err := os.ReadFile("../../docs/" + name)
			if err != nil {
				t.Fatal(err)
			}
			page = append(page, text...)
		}
		for _, flag := range verb.VisibleFlags() {
			if name := "--" + flag.Names()[0]; !regexp.MustCompile(name + "[ `]").Match(page) {
				t.Errorf("%s of %s is not in %s", name, verb, pages)
			}
		}
	}
}

func quietSession() *session {
	return newSession(console.New(strings.NewReader(""), io.Discard, io.Discard))
}

func scriptsIn(t *testing.T, language, block string) (scripts []string) {
	switch {
	case language == "text" || !mention.MatchString(block):
	case language == "console" || strings.HasPrefix(block, "$ "):
		for _, match := range prompted.FindAllStringSubmatch(block, -1) {
			scripts = append(scripts, match[1])
		}
	case language == "yaml":
		var root yaml.Node
		if err := yaml.Unmarshal([]byte(block), &root); err != nil {
			t.Errorf("%v in:\n%s", err, block)
		}
		for nodes := root.Content; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
			if mention.MatchString(nodes[0].Value) {
				scripts = append(scripts, ciExpression.ReplaceAllString(nodes[0].Value, "1"))
			}
		}
	case slices.Contains([]string{"", "sh", "shell", "bash"}, language):
		scripts = append(scripts, block)
	}
	return scripts
}

// checkScript returns how many saltstrap commands it found.
func checkScript(t *testing.T, script string) (found int) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("%v in:\n%s", err, script)
		return 0
	}
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return " "
			}
			return "1"
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "1")
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "1", nil },
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words, err := expand.Fields(config, call.Args...)
		if len(words) > 0 && words[0] == "sudo" {
			words = words[1:]
		}
		if err == nil && (len(words) < 2 || filepath.Base(words[0]) != program) {
			continue
		}
		if found++; err == nil {
			err = parseOnly(t, words[1:])
		}
		if err != nil {
			t.Errorf("%s: %v", strings.Join(words, " "), err)
		}
	}
	return found
}

// parseOnly runs every check of the command line, and no verb.
func parseOnly(t *testing.T, args []string) error {
	s := quietSession()
	for _, verb := range cmdline.Leaves(s.app.Commands) {
		verb.Action = func(*cli.Context) error { return nil }
	}
	return s.dispatch(t.Context(), args)
}

func checkFile(t *testing.T, dir, name, text string) {
	t.Helper()
	files := mapfile.Options{ConfigDir: dir, Lenient: true}
	path := filepath.Join(dir, strings.TrimPrefix(name, "/etc/salt/"))
	switch base := filepath.Base(name); {
	case strings.Contains(base, "roster"):
		files.Roster = path
	case strings.Contains(name, "map"):
		files.Map = path
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := mapfile.Load(files); err != nil {
		t.Errorf("%v\nin:\n%s", err, text)
	}
}
