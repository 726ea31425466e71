package main

import (
	"fmt"
	"slices"
	"strings"
)

// samples are the measurements of one figure.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// in gives the median, and the range if there is one.
func (s samples) in(unit string) string {
	text := strings.TrimSpace(number(s.median()) + " " + unit)
	if low, high := number(slices.Min(s)), number(slices.Max(s)); low != high {
		text += fmt.Sprintf(" (%s to %s)", low, high)
	}
	return text
}

func number(value float64) string {
	switch {
	case value >= 100 || value == float64(int(value)):
		return fmt.Sprintf("%.0f", value)
	case value >= 10:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// A row is one of saltstrap's figures, to be printed against a goal.
type row struct {
	work, on string
	unit     string
	ours     samples
}

// faster wants the rival to take at least that many times as long. A rival that did not run gets no row.
func (r row) faster(rival string, theirs samples, times float64) {
	if len(theirs) > 0 {
		ratio := theirs.median() / r.ours.median()
		r.print(rival+": "+theirs.in(r.unit), fmt.Sprintf("%.2f× faster", ratio), fmt.Sprintf("≥ %g×", times), ratio >= times)
	}
}

// within wants our figure to be at most that many times the other.
func (r row) within(other string, theirs samples, times float64) {
	if len(theirs) > 0 {
		ratio := r.ours.median() / theirs.median()
		r.print(other+": "+theirs.in(r.unit), fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("≤ %g×", times), ratio <= times)
	}
}

// atMost holds the median to a fixed limit.
func (r row) atMost(limit float64) {
	r.print("", "", strings.TrimSpace(fmt.Sprintf("≤ %g %s", limit, r.unit)), r.ours.median() <= limit)
}

func (r row) print(against, ratio, goal string, met bool) {
	verdict := "**missed**"
	if met {
		verdict = "met"
	}
	fmt.Printf("| %s |\n", strings.Join([]string{r.work, r.on, r.ours.in(r.unit), against, ratio, goal, verdict}, " | "))
}

// beside shows a figure that has no goal, with another for scale.
func (r row) beside(other string, theirs samples) {
	if len(theirs) > 0 {
		fmt.Printf("| %s | %s | %s | %s: %s |  |  |  |\n", r.work, r.on, r.ours.in(r.unit), other, theirs.in(r.unit))
	}
}
