package view

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"saltstrap/internal/text"
)

// smallestFamily is how many names it takes for braces to read better than a list.
const smallestFamily = 5

var digitRun = regexp.MustCompile(`[0-9]+`)

// A family is the names that differ in one number.
type family struct {
	prefix, suffix string
	// alone marks a name without a number, which is no member of the family with its prefix.
	alone bool
}

// Names lists every id, with a family written as "web{1..40,42}.dc1". The lines
// fit the page when the first one starts at column start and the others at indent.
func Names(ids []string, start, indent int) []string {
	var lines []string
	line, column := "", start
	for _, piece := range pieces(ids) {
		if line != "" && column+len(line)+len(piece) > width {
			lines, line, column = append(lines, strings.TrimSpace(line)), "", indent
		}
		line += text.Printable(piece)
	}
	return append(lines, strings.TrimSuffix(line, ", "))
}

// pieces cuts the list at the places where a line may break.
func pieces(ids []string) []string {
	sizes := map[family]int{}
	for _, id := range ids {
		for _, span := range digitRun.FindAllStringIndex(id, -1) {
			sizes[family{prefix: id[:span[0]], suffix: id[span[1]:]}]++
		}
	}
	var order []family
	numbers := map[family][]string{}
	for _, id := range slices.Sorted(slices.Values(ids)) {
		best, number := family{prefix: id, alone: true}, ""
		for _, span := range digitRun.FindAllStringIndex(id, -1) {
			if f := (family{prefix: id[:span[0]], suffix: id[span[1]:]}); number == "" || sizes[f] > sizes[best] {
				best, number = f, id[span[0]:span[1]]
			}
		}
		if numbers[best] == nil {
			order = append(order, best)
		}
		numbers[best] = append(numbers[best], number)
	}

	var all []string
	for _, f := range order {
		all = append(all, f.pieces(numbers[f])...)
	}
	return all
}

func (f family) pieces(numbers []string) []string {
	slices.SortFunc(numbers, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	var parts []string
	if len(numbers) < smallestFamily {
		for _, number := range numbers {
			parts = append(parts, f.prefix+number+f.suffix+", ")
		}
		return parts
	}
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == successor(numbers[n-1]) {
			n++
		}
		part := numbers[0]
		if n > 1 {
			part += ".." + numbers[n-1]
		}
		parts, numbers = append(parts, part+","), numbers[n:]
	}
	last := len(parts) - 1
	parts[0] = f.prefix + "{" + parts[0]
	parts[last] = strings.TrimSuffix(parts[last], ",") + "}" + f.suffix + ", "
	return parts
}

// successor keeps leading zeros. It is empty for a number too big to count with.
func successor(digits string) string {
	n, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return ""
	}
	next := strconv.FormatUint(n+1, 10)
	return strings.Repeat("0", max(len(digits)-len(next), 0)) + next
}
