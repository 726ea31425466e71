package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

type source struct {
	name, text string
	parsed     bool
}

type position struct {
	*source
	offset int
}

func (p position) error(kind Kind, message string) *Error {
	before := p.text[:p.offset]
	return &Error{
		File:    p.name,
		Line:    strings.Count(before, "\n") + 1,
		Column:  utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1,
		Message: message,
		Kind:    kind,
	}
}

// fail reports a mistake. It does not return.
func (p position) fail(format string, args ...any) {
	kind := Mistake
	if line, tag := p.tag(); p.inSecret() || strings.HasPrefix(strings.TrimSpace(line), "#") ||
		!p.parsed && (strings.HasPrefix(tag, "{{") || strings.HasPrefix(tag, "{#")) {
		kind = StrayTag
	}
	panic(p.error(kind, fmt.Sprintf(format, args...)))
}

// refuse reports something that we do not render, though Salt may. It does not return.
func (p position) refuse(format string, args ...any) {
	panic(p.error(Unsupported, fmt.Sprintf(format, args...)))
}

// fail has a result so that a caller can write "return r.fail".
func (r *renderer) fail(format string, args ...any) any {
	r.at.fail(format, args...)
	return nil
}

func (r *renderer) refuse(format string, args ...any) any {
	r.at.refuse(format, args...)
	return nil
}

// tag splits the text at the start of the tag that p is in, and drops the lines before.
func (p position) tag() (before, tag string) {
	head := p.text[:min(p.offset+2, len(p.text))]
	start := max(strings.LastIndex(head, "{{"), strings.LastIndex(head, "{%"), strings.LastIndex(head, "{#"), 0)
	return head[strings.LastIndexByte(head[:start], '\n')+1 : start], p.text[start:]
}

var (
	secretSetting = regexp.MustCompile(`(?i)pass|secret|token|key`)
	spacedTag     = regexp.MustCompile(`^..[-+]?\s`)
)

// inSecret tells whether the tag at p may be an accident in a password, as in "password: a{{b}}".
func (p position) inSecret() bool {
	before, tag := p.tag()
	return secretSetting.MatchString(before) && !spacedTag.MatchString(tag)
}

// named words a message about a name at p. format has one %s, for the name in quotes.
func (p position) named(format, name string) string {
	if p.inSecret() || len(name) > maxWord {
		return fmt.Sprintf(format, "named here")
	}
	return fmt.Sprintf(format, strconv.Quote(name))
}

// The filters, tests and tags of Jinja and Salt that are refused.
var (
	varying     = strings.Fields(`random random_hash random_sample random_shuffle random_str rand_str gen_mac strftime date_format`)
	unsupported = strings.Fields(`attr e escape filesizeformat forceescape pprint striptags urlize wordcount wordwrap xmlattr
	avg check_whitelist_blacklist combinations combinations_with_replacement compare_dicts compare_lists compress
	contains_whitespace dict_to_sls_yaml_params dns_check exactly_n_true exactly_one_true file_hashsum get_uid hmac
	hmac_compute http_query human_to_bytes is_bin_file is_empty is_hex is_iter is_text_file json_decode_dict
	json_decode_list json_encode_dict json_encode_list json_query list_files mac_str_to_bytes method_call mysql_to_dict
	permutations product python sorted_ignorecase substring_in_list to_bytes to_camelcase to_snake_case uuid which xml
	zip_longest callable escaped filter test autoescape block extends print profile`)
)

func refuseName(at position, kind, name string) {
	switch {
	case slices.Contains(varying, name):
		at.refuse("the %s %q is not supported: its result can differ from run to run, so hosts would never be up to date", kind, name)
	case slices.Contains(unsupported, name):
		at.refuse("the %s %q is not supported", kind, name)
	}
	at.fail("%s", at.named("there is no "+kind+" %s", name))
}
