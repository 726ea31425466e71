package text

import (
	"iter"
	"strings"
)

const maxName = 255

// Likely returns the candidate that name probably misspells, or "".
func Likely(name string, candidates iter.Seq[string]) string {
	name = strings.ToLower(strings.TrimSpace(name))
	best, bestDistance := "", min(1+len(name)/6, 3)
	for candidate := range candidates {
		if len(name) > maxName || max(len(name)-len(candidate), len(candidate)-len(name)) > bestDistance {
			continue
		}
		d := distance(name, strings.ToLower(candidate))
		if d < bestDistance || d == bestDistance && (best == "" || candidate < best) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps between a and b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
