package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"saltstrap/internal/saltyaml"
)

var testFiles = map[string]string{
	"lib": "{% set port = 22 %}{% set _p = 1 %}{% set seen = [] %}" +
		"{% macro host(n, d='lan') %}{{ n }}.{{ d }}:{{ port }}{% endmacro %}" +
		"{% macro who() %}{{ x|default('nobody') }}/{{ grains.os }}{% endmacro %}{% import 'part' as hidden %}text\n",
	"part":      "<{{ x|default('-') }}{{ loop.index if loop is defined }}{% set x = 9 %}>\n",
	"late":      "{% for i in [1] %}{{ x|default('hidden') }}{% endfor %}{% set x = 2 %}",
	"data.yml":  "z: 1\nbase: &b {k: yes, j: ~}\nweb: {n: {{ 1 + 1 }}, <<: *b}\n1: [1.5, '007']\n",
	"data.json": `{"z": [1, 2.5, null], "a": {"b": true}}`,
	"self":      "{% include 'self' %}",
	"cycle":     "{% import 'cycle' as again %}",
	"broken":    "a\n {{ nope }}",
	"where":     "{{ tpldir }}",
	"a/map":     "{% import_text './b/data' as x %}{{ x }}{% include '../a/own' %}",
	"a/own":     "own",
	"a/b/data":  "near",
	"b/data":    "far",
	"two lines": "c\nd\n",
}

func template(source string) Template {
	return Template{
		Name: "map", Source: source,
		Vars: map[string]any{
			"pillar": Dict{{"z", 1}, {"a", []any{"x", json.Number("2.5"), nil, true}}},
			"grains": Dict{{"os", "Debian"}},
			"opts":   Dict{{"version", saltyaml.Spelled("3006.10")}, {"password", "hunter2"}},
		},
		Environ: func(name string) (string, bool) { return "/root", name == "HOME" },
		Read: func(name string) (string, error) {
			if text, ok := testFiles[name]; ok {
				return text, nil
			}
			return "", fs.ErrNotExist
		},
	}
}

func refusalOf(t *testing.T, source string) *Error {
	t.Helper()
	out, err := Render(template(source))
	var failure *Error
	if !errors.As(err, &failure) {
		t.Fatalf("%.200s\ngave %.200q and error %v, want an *Error", source, out.Text, err)
	}
	return failure
}

type example struct {
	Template
	want  string
	fails bool
}

func examples(t testing.TB) (all []example) {
	data, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	unquote := func(text string) string {
		if plain, err := strconv.Unquote(text); err == nil && text[0] == '"' {
			return plain
		}
		return text
	}
	lines := slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	for pair := range slices.Chunk(lines, 2) {
		e := example{template(pair[0]), unquote(strings.TrimPrefix(pair[1], "= ")), pair[1] == "!"}
		e.Source, e.TrimBlocks = strings.CutPrefix(e.Source, "T:")
		e.Source, e.LstripBlocks = strings.CutPrefix(e.Source, "L:")
		e.Source, e.AllowUndefined = strings.CutPrefix(e.Source, "U:")
		e.Source = unquote(e.Source)
		all = append(all, e)
	}
	return all
}

func TestRendersAsSaltDoes(t *testing.T) {
	for _, e := range examples(t) {
		out, err := Render(e.Template)
		if (err != nil) != e.fails || err == nil && out.Text != e.want {
			t.Errorf("%s\n got %q, %v\nwant %q", e.Source, out.Text, err, e.want)
		}
	}
}

// Salt renders all of these, in a way that we cannot promise to match.
func TestRefusesWhatCouldDiffer(t *testing.T) {
	for source, want := range map[string]string{
		`{{ [1]|random }}`:                                 "differ from run to run",
		`{{ "a"|regex_match("a") }}`:                       "3008",
		`{{ range(5)|difference(range(2))|join }}`:         "add |sort",
		`{{ "10.0.0.1/255.0.0.0"|ipaddr }}`:                "netmasks",
		`{% extends 'lib' %}`:                              `the tag "extends" is not supported`,
		`{{ odict is defined }}`:                           `"odict" is not supported`,
		`{{ 'a'.swapcase is defined }}`:                    `the attribute "swapcase" is not supported`,
		`{{ {1: 2}.popitem() }}`:                           `the attribute "popitem" is not supported`,
		`{% for a in [] recursive %}{% endfor %}`:          "recursive loops",
		`{% include 'part' without context %}`:             "without context",
		`{% import_text 'where' as t %}`:                   "tpldir is not supported",
		`{{ 9223372036854775807 + 1 }}`:                    "too large",
		`{{ 2 ** 63 }}`:                                    "too large",
		`{{ 4294967296 * 4294967296 }}`:                    "too large",
		`{{ 9007199254740993 / 1 }}`:                       "too large",
		`{{ 1e308 * 10 }}`:                                 "too large",
		`{% set n = 2 %}{{ -2 ** n }}`:                     "negative",
		`{{ [0.1, 0.2]|sum }}`:                             "whole numbers",
		`{{ 'ß'|upper }}`:                                  "case",
		`{{ '٣'|int }}`:                                    "ASCII",
		`{{ '\N{BULLET}' }}`:                               "escape",
		`{{ '"' + 'a'|json }}`:                             "join it to other text with ~",
		`{{ range(3) }}`:                                   "add |list",
		`{{ ('a', 'b')|unique|join }}`:                     "order",
		`{{ ('a', 'A')|unique|sort }}`:                     "no known order",
		`{{ opts.version }}`:                               "put it in quotes",
		`{{ ('[0123]'|load_yaml)|join }}`:                  "put it in quotes",
		`{{ '[3006.10]'|load_json }}`:                      "put it in quotes",
		`{% set a = [] %}{{ [a, a]|yaml }}`:                "twice",
		`{{ 'a\nb'|yaml }}`:                                "one line",
		`{{ 'ab'|regex_search('a(?=b)') }}`:                "lookaround",
		`{{ 'aa'|regex_search('(a{,2})') }}`:               "unsupported syntax",
		`{{ 'é'|regex_search('(\\w)') }}`:                  "ASCII",
		`{{ 'a\n'|regex_search('(a)$') }}`:                 "ends in a newline",
		`{{ 'a'|regex_replace('(.*)', '<\\1>') }}`:         "can match nothing",
		`{{ {1: 'a'}|traverse('1') }}`:                     "plain text keys",
		`{{ '{:,}'.format(1000) }}{{ '{0.a}'.format(1) }}`: "unsupported",
		`{% set l = [] %}{% with %}{% macro m() %}{% endmacro %}{% do l.append(m) %}{% endwith %}{{ l[0]() }}`: "after the end",
	} {
		if got := refusalOf(t, source); !strings.Contains(got.Message, want) {
			t.Errorf("%s\n got %v\nwant %q", source, got, want)
		}
	}
}

func TestKeepTrailingNewline(t *testing.T) {
	tpl := template("{% include 'part' %}a\n")
	tpl.KeepTrailingNewline = true
	if out, err := Render(tpl); out.Text != "<->\na\n\n" {
		t.Errorf("got %q, %v", out.Text, err)
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for source, want := range map[string]string{
		"a\r\né {{ 1 + nope }}":               "map:2:10: the variable \"nope\" is not defined",
		"{{ pillar.a.b.c }}":                  "map:1:12: there is no key, attribute or index \"b\"",
		"{% set k = 'c' %}{{ {}[k] }}":        `map:1:23: there is no key, attribute or index "c"`,
		"\n{{ [1,\n  2 // 0] }}":              "map:3:5: division by zero",
		"\n {% for a in b %}\n":               "map:2:2: this tag has no endfor",
		"{% if 1 %}\n{% endfor %}":            "map:2:1: this tag does not match",
		"\n{{ 1\n\n":                          "map:2:1: this tag has no closing }}",
		"{{ 1|uper }}":                        "map:1:6: there is no filter \"uper\"",
		"{% include 'broken' %}":              "broken:2:5: the variable \"nope\" is not defined",
		"\n{% include 'nope' %}":              "map:2:1: cannot read the file \"nope\": file does not exist",
		"\n{{ 'a: 1\\na: 2'|load_yaml }}":     "map:2:17: line 2 of the YAML to load",
		"{{ 1 }}\xff":                         "map:1:1: the template is not UTF-8",
		"{{ salt['pillar.get']('a', none) }}": "map:1:8: the only Salt function",
	} {
		if got := refusalOf(t, source).Error(); !strings.HasPrefix(got, want) {
			t.Errorf("%q\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestErrorsSayWhatWouldHelp(t *testing.T) {
	for source, want := range map[string]Kind{
		"{{ nope }}": Mistake, "{% if 1 %}": Mistake, "password: {{ nope }}": Mistake, "{{ 1 / 0 }}": Mistake,
		"password: a{{b}}": StrayTag, "run: docker ps -f '{{ .Names }}'": StrayTag, "# {{ name }}": StrayTag, "run: echo ${#a}": StrayTag,
		"{{ 1|wordwrap }}": Unsupported, "{{ salt['cmd.run']('id') }}": Unsupported, "{% extends 'lib' %}": Unsupported,
	} {
		if got := refusalOf(t, source); got.Kind != want {
			t.Errorf("%s: %v is of kind %d, want %d", source, got, got.Kind, want)
		}
	}
}

func TestUnsetVariablesAreJudgedByTheirUse(t *testing.T) {
	for source, want := range map[string]struct {
		text  string
		unset int
	}{
		"{{ get('U') or 'ops' }} {{ get('U')|default('x', true) }} {{ get('U', '') }}":                                {"ops x ", 0},
		"{% if get('U') or get('U') == 'a' or get('U') in ['b'] %}{{ get('U') }}{% endif %}{{ get('U') == '' }}":      {"True", 0},
		"{% set pw = get('U') %}[{{ pw }}{{ pw }}]":                                                                   {"[]", 1},
		"{{ get('U')|json }} {{ 'a' + get('V') }} {{ [get('W')]|json }} {{ get('X').split() }} {{ get('Y')|d('y') }}": {`"" a [""] [] `, 5},
	} {
		out, err := Render(template("{% set get = salt['environ.get'] %}" + source))
		if err != nil || out.Text != want.text || len(out.Unset) != want.unset {
			t.Errorf("%s\n got %q, %v, %v\nwant %v", source, out.Text, out.Unset, err, want)
		}
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	for _, source := range []string{
		"password: a{{hunter2}}", "password: a{%hunter2%}", "password: a{#hunter2", "password: {{1|hunter2}}", "token: {{1 is hunter2}}",
		"{{ 1 hunter2 }}", "passwd: {{pillar.hunter2}}", "{{ pillar[opts.password] }}", "{{ opts.password + 1 }}",
		"{{ raise(opts.password) }}", "{{ '%(hunter2)s' % {} }}", "{{ '{hunter2}'.format() }}", "{{ 1|d(hunter2=1) }}",
		"{{ 'a'|regex_search('(hunter2') }}", "{{ 'hunter2'|load_json }}", "{{ '*hunter2'|load_yaml }}",
		"{{ '{hunter2: 1, hunter2: 2}'|load_yaml }}", "{{ '!hunter2 a'|load_yaml }}", "{{ salt[opts.password] }}",
	} {
		if got := refusalOf(t, source).Error(); strings.Contains(got, "hunter") {
			t.Errorf("%s: %s", source, got)
		}
	}
}

func TestSourceLine(t *testing.T) {
	for source, want := range map[string][]int{
		"a: {b: 1}\r\nc\n": {1, 2},
		"a\n{% for i in [1, 2] -%}\n b\n c\n{% endfor %}d":                {1, 3, 4, 3, 4, 5},
		"{% set a = 1 %}\n{#\n#}\n{%- if a %}\n  {{ a }}\n{%- endif %}":   {1, 4, 5},
		"{% macro m() %}a\nb{% endmacro -%}\n{{ m() }}\nx\n{{ '1\n2' }}":  {3, 3, 4, 5, 5},
		"a\n{% include 'two lines' %}\n{% raw -%}\n\n{{\n}}{% endraw %}z": {1, 2, 2, 5, 6},
	} {
		out, err := Render(template(source))
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for range strings.Lines(out.Text) {
			got = append(got, out.SourceLine(len(got)+1))
		}
		if !slices.Equal(got, want) || out.SourceLine(1000) < want[len(want)-1] {
			t.Errorf("%q gave %q from lines %v, want %v", source, out.Text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const grow = "{%% set ns = namespace(v=%s) %%}{%% for i in range(%d) %%}{%% set ns.v = %s %%}{%% endfor %%}{{ %s }}"
	for _, c := range []struct{ source, want string }{
		{"{{ range(10000000000) }}", "at most 1000000 numbers"},
		{"{% set s = 'a' * 999999 %}{% for i in range(999) %}{% for j in range(999) %}{% do 'b' in s %}{% endfor %}{% endfor %}", "steps"},
		{"{{ [1] * 9999999999999 }}", "steps"},
		{"{{ '0.0.0.0/0'|network_hosts }}", "steps"},
		{"{{ ('a' * 20000)|regex_replace('a*b|a', '') }}", "steps"},
		{"{{ 'a' * 9999999999999 }}", "64 MiB"},
		{"{{ '%999999999d' % 1 }}", "64 MiB"},
		{"{{ ('a' * 9999)|replace('', 'b' * 9999) }}", "64 MiB"},
		{"{% set s = 'a' * 999999 %}{% for i in range(99) %}{{ s }}{% endfor %}", "64 MiB"},
		{fmt.Sprintf(grow, "'a'", 99, "ns.v ~ ns.v", "1"), "steps"},
		{fmt.Sprintf(grow, "['a' * 9999]", 99, "[ns.v, ns.v]", "ns.v == ns.v"), "steps"},
		{fmt.Sprintf(grow, "[1]", 9999, "ns.v|select", "ns.v|list"), "more than 5000 deep"},
		{"{% set l = [] %}{% do l.append(l) %}{{ l|json }}", "contain itself"},
		{"{{ 1" + strings.Repeat("+1", 6000) + " }}", "more than 5000 deep"},
		{"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "call itself"},
		{"{% include 'self' %}", "call itself"},
		{"{% import 'cycle' as c %}", "call itself"},
		{"{{ " + strings.Repeat("[", 200) + strings.Repeat("]", 200) + " }}", "more than 100 deep"},
		{"{{ " + strings.Repeat("not ", 200) + "1 }}", "more than 100 deep"},
		{strings.Repeat("{% if 1 %}", 200), "more than 100 deep"},
		{"{{ " + strings.Repeat("1", 9999) + " }}", "at most 200 characters"},
	} {
		if got := refusalOf(t, c.source); !strings.Contains(got.Message, c.want) {
			t.Errorf("%.200s\n got %v\nwant %q", c.source, got, c.want)
		}
	}
}

const manyHosts = `{% for i in range(120000) -%}
- web{{ '%06d' % i }}: {ssh_host: 10.{{ i // 65536 }}.{{ i // 256 % 256 }}.{{ i % 256 }}, rack: {{ loop.index % 40 }}}
{% endfor %}`

func TestManyHosts(t *testing.T) {
	out, err := Render(template(manyHosts))
	if err != nil {
		t.Fatal(err)
	}
	last := "- web119999: {ssh_host: 10.1.212.191, rack: 0}\n"
	if strings.Count(out.Text, "\n") != 120000 || !strings.HasSuffix(out.Text, last) || out.SourceLine(120000) != 2 {
		t.Errorf("the output ends in %q", out.Text[max(0, len(out.Text)-len(last)):])
	}
}

func BenchmarkManyHosts(b *testing.B) {
	for b.Loop() {
		if _, err := Render(template(manyHosts)); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.Source, e.AllowUndefined)
	}
	f.Fuzz(func(t *testing.T, source string, lenient bool) {
		tpl := template(source)
		tpl.AllowUndefined, tpl.TrimBlocks, tpl.LstripBlocks = lenient, lenient, lenient
		lines := strings.Count(unixLines(source), "\n") + 1
		out, err := Render(tpl)
		var failure *Error
		switch {
		case err == nil:
			if line := out.SourceLine(strings.Count(out.Text, "\n") + 1); line < 1 || line > lines {
				t.Errorf("the output ends at line %d of %d", line, lines)
			}
		case !errors.As(err, &failure) || failure.Line < 1 || failure.Column < 1 || failure.File == "map" && failure.Line > lines:
			t.Errorf("the error has no proper place: %v", err)
		}
	})
}

func TestManualListsWhatIsSupported(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/templates.md")
	if err != nil {
		t.Fatal(err)
	}
	for heading, table := range map[string]map[string]builtin{
		"filters": filters, "Tests": tests, "Text methods": textMethods, "List methods": listMethods, "Dict methods": dictMethods,
	} {
		var listed []string
		for line := range strings.Lines(string(manual)) {
			if _, names, ok := strings.Cut(line, heading+" | `"); ok {
				listed = append(listed, strings.Split(strings.TrimSuffix(names, "` |\n"), "`, `")...)
			}
		}
		slices.Sort(listed)
		if want := slices.Sorted(maps.Keys(table)); !slices.Equal(listed, want) {
			t.Errorf("the manual lists %v\nwant %v", listed, want)
		}
	}
}
