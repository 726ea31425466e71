// Package pace reads how fast a change may spread, as flags and files both write it.
package pace

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// Pace holds batch, pause and max_failures. What is not set is nil.
type Pace struct {
	// Batch holds the size of each wave. The last one repeats.
	Batch       []Share
	Pause       *time.Duration
	MaxFailures *Share
}

// Or fills in from other what p does not set.
func (p Pace) Or(other Pace) Pace {
	if p.Batch == nil {
		p.Batch = other.Batch
	}
	p.Pause, p.MaxFailures = cmp.Or(p.Pause, other.Pause), cmp.Or(p.MaxFailures, other.MaxFailures)
	return p
}

// Share is a number of hosts, or a percentage of those selected.
type Share struct {
	N       int
	Percent bool
}

// Of rounds down, so that a limit is never exceeded.
func (s Share) Of(hosts int) int {
	if s.Percent {
		return hosts * s.N / 100
	}
	return s.N
}

func (s Share) String() string {
	if s.Percent {
		return strconv.Itoa(s.N) + "%"
	}
	return strconv.Itoa(s.N)
}

// ParseShare reads "5" or "10%".
func ParseShare(text string) (Share, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || percent && n > 100 {
		return Share{}, errors.New("want a whole number of hosts such as 5, or a whole percentage such as 10%")
	}
	return Share{n, percent}, nil
}

// ParseBatch reads shares with commas between them.
func ParseBatch(text string) ([]Share, error) {
	var sizes []Share
	for item := range strings.SplitSeq(text, ",") {
		size, err := ParseShare(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		if size.N == 0 {
			return nil, errors.New("a batch cannot be empty")
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// ParseDuration adds days to Go's units.
func ParseDuration(text string) (time.Duration, error) {
	factor := int64(1)
	if days, ok := strings.CutSuffix(text, "d"); ok && !strings.ContainsAny(days, "hms") {
		text, factor = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || int64(d) > math.MaxInt64/factor {
		return 0, errors.New("want a time with its unit, such as 30s, 10m, 12h or 90d")
	}
	return time.Duration(int64(d) * factor), nil
}

// Given makes a parser's result a pointer, for a setting whose zero value is not the same as none.
func Given[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}
