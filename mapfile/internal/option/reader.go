package option

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltstrap/internal/saltyaml"
	"saltstrap/mapfile/internal/layer"
	"saltstrap/mapfile/internal/report"
	"saltstrap/mapfile/internal/sdb"
	"saltstrap/mapfile/internal/secret"
)

// Reader gives settings their types. A value of the wrong type is reported, and reads as unset.
type Reader struct {
	*report.Report
	SDB *sdb.Resolver
	// Lookup finds a setting, or gives nil.
	Lookup func(name string) *saltyaml.Node
}

// In reads the settings inside a mapping, which may be nil.
func (r Reader) In(mapping *saltyaml.Node) Reader {
	r.Lookup = mapping.Get
	return r
}

// First gives the first of several spellings that is set, or else the first of all.
func (r Reader) First(names ...string) string {
	for _, name := range names {
		if r.Node(name) != nil || r.SDB.Pending(r.Lookup(name)) {
			return name
		}
	}
	return names[0]
}

// Node gives a setting, or nil if it is unset or null.
func (r Reader) Node(name string) *saltyaml.Node {
	n := r.Lookup(name)
	if n.IsNull() {
		r.SDB.Usable(n, r.Report)
		return nil
	}
	return n
}

// Written reports whether a setting has a value, or an sdb:// address that this machine cannot resolve.
func (r Reader) Written(name string) bool {
	return r.Node(name) != nil || r.SDB.Origin(r.Lookup(name)) != ""
}

// At gives the place of a setting that is set.
func (r Reader) At(name string) saltyaml.Place { return r.Lookup(name).Place }

// Refuse reports a mistake in a setting that is set. The message follows its name.
func (r Reader) Refuse(name, message, hint string) {
	r.Error(r.At(name), r.Called(name)+" "+message, hint)
}

// Called gives the name under which a setting that is set was written.
func (r Reader) Called(name string) string { return cmp.Or(r.Lookup(name).Field, name) }

// Text gives a scalar as it was spelled.
func (r Reader) Text(name string) string { return r.Scalar(name, r.Lookup(name)) }

// Scalar is Text for a node that is already at hand.
func (r Reader) Scalar(name string, n *saltyaml.Node) string {
	switch {
	case n.IsNull():
		r.SDB.Usable(n, r.Report)
	case !n.IsScalar():
		r.Error(n.Place, cmp.Or(n.Field, name)+" must be text, not a list or a mapping",
			"quote a value that starts with [ or {, or holds ': '")
	case strings.ContainsRune(n.Text, 0):
		r.Error(n.Place, cmp.Or(n.Field, name)+" holds a NUL character", "")
	default:
		return n.Text
	}
	return ""
}

// Word is Text without the spaces and line end that copying leaves around a value.
func (r Reader) Word(name string) string { return strings.TrimSpace(r.Text(name)) }

// blank reports whether nothing at all was written after the colon.
func (r Reader) blank(n *saltyaml.Node) bool {
	return n != nil && n.IsNull() && n.Text == "" && r.SDB.Origin(n) == ""
}

var curlyQuoted = regexp.MustCompile(`^[“‘„].*[”’“]$`)

// Secret is Text, and catches the ways in which YAML swallows an unquoted password.
func (r Reader) Secret(name string) string {
	const hint = "put a value that starts with #, &, * or ! in single quotes"
	switch n := r.Lookup(name); {
	case n != nil && curlyQuoted.MatchString(n.Text):
		r.Warn(n.Place, r.Called(name)+" stands in curly quotes, which YAML takes as part of it", "use straight quotes")
	case n != nil && strings.Contains(n.Text, secret.PGPHeader):
		r.Refuse(name, "is a PGP message, and nothing decrypts it",
			"start a map or roster with #!jinja|yaml|gpg; elsewhere, use an sdb profile with driver: yaml and gpg: true")
	case n != nil && strings.HasPrefix(strings.TrimSpace(n.Text), "$ANSIBLE_VAULT;"):
		r.Refuse(name, "is encrypted with ansible-vault, and nothing decrypts it",
			"encrypt Ansible's whole file of variables instead, or use an sdb:// address")
	case !r.blank(n):
	case n.Anchored:
		r.Refuse(name, "starts with &, which YAML reads as an anchor", hint)
	default:
		r.Warn(n.Place, r.Called(name)+" is empty", hint)
	}
	return r.Text(name)
}

// Texts gives a list of scalars. A lone one is a list of one.
func (r Reader) Texts(name string) []string {
	var texts []string
	for _, item := range layer.Items(r.Node(name)) {
		if text := r.Scalar("each item of "+name, item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Truth reads the words for true and false, also when they are quoted or come from the environment.
func Truth(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	default:
		return false, false
	}
}

// Flag gives a boolean.
func (r Reader) Flag(name string, unset bool) bool {
	n := r.Node(name)
	if n == nil {
		return unset
	}
	value, ok := Truth(n.Text)
	if !ok {
		r.Refuse(name, "must be true or false", "")
		return unset
	}
	return value
}

// Int gives a whole number within bounds, or 0.
func (r Reader) Int(name string, low, high int) int {
	value, set := r.number(name)
	if set && (value != math.Trunc(value) || value < float64(low) || value > float64(high)) {
		r.Refuse(name, fmt.Sprintf("must be a whole number from %d to %d", low, high), "")
		return 0
	}
	return int(value)
}

// Seconds gives a duration of at most a day.
func (r Reader) Seconds(name string, unset time.Duration) time.Duration {
	const day = 24 * 60 * 60
	value, set := r.number(name)
	if !set {
		return unset
	}
	if !(value >= 0 && value <= day) {
		r.Refuse(name, fmt.Sprintf("must be a number of seconds from 0 to %d", day), "")
		return unset
	}
	return time.Duration(value * float64(time.Second))
}

// number gives NaN for what is not a number.
func (r Reader) number(name string) (value float64, set bool) {
	n := r.Node(name)
	if n == nil {
		return 0, false
	}
	text := strings.TrimSpace(n.Text)
	if n.Kind == saltyaml.Number {
		text = fmt.Sprint(n.Value())
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN(), true
	}
	return value, true
}

// Mapping gives a mapping, or nil.
func (r Reader) Mapping(name string) *saltyaml.Node {
	n := r.Node(name)
	if n != nil && !n.IsMap() {
		r.Refuse(name, "must be a mapping", "write KEY: VALUE lines indented below it, with no dashes")
		return nil
	}
	return n
}

// Only reports as mistakes the keys of mapping that are not among known.
func (r Reader) Only(mapping *saltyaml.Node, what string, known ...string) {
	if mapping == nil {
		return
	}
	for _, pair := range mapping.Pairs {
		if !slices.Contains(known, pair.Key.Text) && !r.Full() {
			message, hint := r.unknown(pair, what+" setting", known)
			r.Error(pair.Key.Place, message, hint)
		}
	}
}
