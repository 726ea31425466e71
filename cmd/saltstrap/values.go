package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// share is a number of hosts, or a percentage of those selected.
type share struct {
	n       int
	percent bool
}

// of rounds down, so that a limit is never exceeded.
func (s share) of(hosts int) int {
	if s.percent {
		return hosts * s.n / 100
	}
	return s.n
}

func parseShare(text string) (share, error) {
	digits, percent := strings.CutSuffix(text, "%")
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || percent && n > 100 {
		return share{}, errors.New("want a whole number of hosts such as 5, or a whole percentage such as 10%")
	}
	return share{n, percent}, nil
}

func parseBatches(text string) ([]share, error) {
	var sizes []share
	for item := range strings.SplitSeq(text, ",") {
		size, err := parseShare(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		if size.n == 0 {
			return nil, errors.New("a batch cannot be empty")
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}

// shard is part index, counted from 1, of count. The zero value is the whole.
type shard struct{ index, count int }

func parseShard(text string) (shard, error) {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := parsePositive(left)
	count, countErr := parsePositive(right)
	if indexErr != nil || countErr != nil || index > count {
		return shard{}, errors.New("want I/N with I from 1 to N, such as 2/4")
	}
	return shard{index, count}, nil
}

func parsePositive(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("want a whole number from 1 up")
	}
	return n, nil
}

// parseLimit gives a pointer because a limit of zero is not the same as none.
func parseLimit(text string) (*int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return nil, errors.New("want a whole number from 0 up")
	}
	return &n, nil
}

// parseDuration adds days to Go's units.
func parseDuration(text string) (time.Duration, error) {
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
