package main

import (
	"errors"
	"strconv"
	"strings"
)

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

func parseLimit(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, errors.New("want a whole number from 0 up")
	}
	return n, nil
}
