package saltyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// Limits on one file.
const (
	MaxBytes   = 64 << 20
	MaxDepth   = 100
	MaxEntries = 4_000_000

	// Aliases may grow a file to baseExpansion values, and expansionPerByte more for each of its bytes.
	baseExpansion    = 1_000_000
	expansionPerByte = 20
	maxExpansion     = 25_000_000
	bytesPerValue    = 64
)

const quoteHint = "if this is text, such as a password, put it in single quotes"

// Parse reads one document, and asks place where each line and column came from.
// The node is nil if the file could not be read through. Otherwise it holds all but the mistakes.
func Parse(data []byte, place func(line, column int) Place) (*Node, []Error) {
	if message := tooLarge(data); message != "" {
		return nil, []Error{{Place: place(0, 0), Message: message, Hint: "split it into smaller files"}}
	}
	document, mistake := compose(data)
	if mistake != nil {
		mistake.Place = place(mistake.Line, mistake.Column)
		return nil, []Error{*mistake}
	}
	if len(document.Content) == 0 {
		return &Node{Place: place(0, 0)}, nil
	}
	b := builder{
		place:   place,
		anchors: map[*yaml.Node]anchor{},
		limit:   min(baseExpansion+expansionPerByte*len(data), maxExpansion),
	}
	root := b.build(document.Content[0], 1)
	if b.stopped {
		return nil, b.mistakes
	}
	return root, b.mistakes
}

// tooLarge counts punctuation, so that a file is refused before its tree fills the memory.
func tooLarge(data []byte) string {
	if len(data) > MaxBytes {
		return fmt.Sprintf("the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	entries := 0
	for _, mark := range []string{",", "[", "{", ": ", ":\n", ":\r", "- ", "-\n", "-\r", "? ", "?\n"} {
		entries += bytes.Count(data, []byte(mark))
	}
	if entries > MaxEntries {
		return fmt.Sprintf("the file has more than the limit of %d entries", MaxEntries)
	}
	return ""
}

func compose(data []byte) (*yaml.Node, *Error) {
	loader, err := yaml.NewLoader(bytes.NewReader(data),
		yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(2*MaxDepth), loaderlimits.AliasNone())))
	if err != nil {
		return nil, syntaxError(err, data)
	}
	var first, second yaml.Node
	for _, document := range []*yaml.Node{&first, &second} {
		if err := loader.Load(document); errors.Is(err, io.EOF) {
			return &first, nil
		} else if err != nil {
			return nil, syntaxError(err, data)
		}
	}
	return nil, &Error{
		Place:   Place{Line: second.Line, Column: second.Column},
		Message: "a second YAML document starts here",
		Hint:    "remove the --- line: a file holds one document",
	}
}

// syntaxError rewords the library's messages that would repeat content.
func syntaxError(err error, data []byte) *Error {
	var cause *yaml.LoadError
	if !errors.As(err, &cause) {
		return &Error{Message: "not valid YAML"}
	}
	e := &Error{
		Place:   Place{Line: cause.Mark.Line, Column: cause.Mark.Column},
		Message: "not valid YAML: " + cause.Message,
		Hint:    "check the indentation here and on the line above, and quote values that hold ': ' or start with punctuation",
	}
	switch {
	case cause.Stage == yaml.ReaderStage:
		before := data[:min(cause.Mark.Index, len(data))]
		e.Line, e.Column = bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
		e.Message, e.Hint = "a control character, or a byte that is not UTF-8", "remove it, or save the file as UTF-8"
	case strings.HasPrefix(cause.Message, "unknown anchor"):
		e.Message, e.Hint = "a value starts with * but names no anchor", quoteHint
	case strings.Contains(cause.Message, "YAML tag"):
		e.Message, e.Hint = unknownTag, quoteHint
	case strings.Contains(cause.Message, "depth"):
		e.Message, e.Hint = tooDeep, ""
	case tabAt(data, e.Line):
		e.Message, e.Hint = "not valid YAML: the line is indented with a tab", "indent with spaces"
	case cause.ContextMark.Line != 0 && cause.ContextMark.Line != e.Line:
		if strings.Contains(cause.ContextMsg, "quoted scalar") || strings.Contains(cause.ContextMsg, "simple key") {
			e.Line, e.Column = cause.ContextMark.Line, cause.ContextMark.Column
		}
		e.Message += " " + cause.ContextMsg
	}
	return e
}

func tabAt(data []byte, number int) bool {
	for line := range bytes.Lines(data) {
		if number--; number == 0 {
			return bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t"))
		}
	}
	return false
}
