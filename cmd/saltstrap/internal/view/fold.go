package view

import (
	"strings"

	"saltstrap/provision"
)

// A fold is a text and the hosts of which it is true.
type fold struct {
	text  string
	hosts []*provision.HostReport
}

// foldBy groups hosts whose texts differ only by their own id and address, which
// then read NAME and ADDRESS. Folds are in the order of their first hosts.
func foldBy(hosts []*provision.HostReport, texts func(*provision.HostReport) []string) []fold {
	var folds []fold
	index := map[string]int{}
	for _, host := range hosts {
		for _, text := range texts(host) {
			general := replaceWord(replaceWord(text, host.ID, "NAME"), host.Host, "ADDRESS")
			i, seen := index[general]
			if !seen {
				i, index[general] = len(folds), len(folds)
				folds = append(folds, fold{text: text})
			}
			if folds[i].text != text {
				folds[i].text = general
			}
			folds[i].hosts = append(folds[i].hosts, host)
		}
	}
	return folds
}

// replaceWord leaves word alone where it is part of a longer name or address.
func replaceWord(text, word, with string) string {
	if word == "" {
		return text
	}
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, word)
		b.WriteString(before)
		if !found {
			return b.String()
		}
		written, following := b.String(), strings.TrimPrefix(after, ".")
		if written != "" && inName(written[len(written)-1]) || following != "" && inName(following[0]) {
			b.WriteString(word)
		} else {
			b.WriteString(with)
		}
		text = after
	}
}

func inName(c byte) bool {
	return c == '-' || c == '_' || c == '.' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
