package posixsh

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// maxTail is what TailOnly keeps of a stream, and the longest line that it logs in one piece.
	maxTail = 32 << 10
	// maxToken is above the length of a token.
	maxToken  = 128
	pieceSize = 256 << 10
)

// stream is a script's stdout or stderr. It ends in the job's token and a newline,
// which follow the script's last byte, newline or not.
type stream struct {
	listeners []func(line string)
	tailOnly  bool
	// full holds the text up to some line's start, in pieces, so that megabytes are not copied as they grow.
	full      []string
	fullBytes int
	text      []byte
	lineStart int
	ended     bool
}

func (s *stream) add(data, token []byte) {
	for piece := range bytes.Lines(data) {
		if s.ended {
			return
		}
		s.text = append(s.text, piece...)
		line, complete := bytes.CutSuffix(s.text[s.lineStart:], []byte("\n"))
		switch {
		case complete && token != nil && bytes.HasSuffix(line, token):
			s.ended, s.text = true, s.text[:len(s.text)-len(token)-1]
			if len(line) > len(token) {
				s.emit(s.text[s.lineStart:], 0)
			}
		case complete:
			s.emit(line, 1)
		case s.tailOnly && len(line) > maxTail:
			// The end may be the start of the token. A cut between words keeps secrets whole for the mask.
			line = line[:len(line)-maxToken]
			if space := bytes.LastIndexAny(line, " \t\r"); space > maxTail/2 {
				line = line[:space]
			}
			s.emit(line, 0)
		}
	}
}

// emit hands on the current line, and moves past it and its separator.
func (s *stream) emit(line []byte, separator int) {
	for _, listen := range s.listeners {
		listen(string(line))
	}
	s.lineStart += len(line) + separator
	if s.tailOnly && s.lineStart > 2*maxTail {
		drop := s.lineStart - maxTail
		drop += bytes.IndexByte(s.text[drop:s.lineStart], '\n') + 1
		s.text, s.lineStart = slices.Delete(s.text, 0, drop), s.lineStart-drop
	} else if s.lineStart > pieceSize && s.lineStart == len(s.text) {
		s.full, s.fullBytes = append(s.full, string(s.text)), s.fullBytes+len(s.text)
		s.text, s.lineStart = s.text[:0], 0
	}
}

func (s *stream) size() int { return s.fullBytes + len(s.text) }

func (s *stream) String() string {
	return strings.Join(append(slices.Clip(s.full), string(s.text)), "")
}
