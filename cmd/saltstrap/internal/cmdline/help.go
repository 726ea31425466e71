package cmdline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

const (
	helpWidth  = 80
	flagColumn = 30
	// own is the title of the flags that have no category, and so belong to one verb.
	own = "Flags"
)

// Manual writes about an app whose commands hold their examples in UsageText.
type Manual struct {
	App *cli.App
	// Closing, which lists the exit codes, ends every page.
	Closing string
}

// Overview is the help for the whole program.
func (m Manual) Overview() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n\nUsage: %[1]s VERB [NAME|GLOB ...] [FLAGS]\n\n%[3]s\n\nVerbs:\n", m.App.Name, m.App.Usage, m.App.Description)
	for _, verb := range Leaves(m.App.VisibleCommands()) {
		fmt.Fprintf(&b, "  %-12s %s\n", verb, verb.Usage)
	}
	fmt.Fprintf(&b, "\nExamples:\n%s\n\n%s", indent(m.App.UsageText), m.Closing)
	return b.String()
}

// Help is the help for one verb.
func (m Manual) Help(verb Verb) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Usage: %s\n\n%s\n", m.usage(verb), cmp.Or(verb.Description, verb.Usage))
	if verb.UsageText != "" {
		fmt.Fprintf(&b, "\nExamples:\n%s\n", indent(verb.UsageText))
	}
	titles, flags := byCategory(verb.Flags)
	for _, title := range titles {
		fmt.Fprintf(&b, "\n%s:\n", title)
		for _, flag := range flags[title] {
			_, usage := describe(flag)
			for i, line := range wrap(strings.Fields(usage), helpWidth-flagColumn) {
				left := ""
				if i == 0 {
					left = synopsis(flag)
				}
				fmt.Fprintf(&b, "  %-*s %s\n", flagColumn-3, left, line)
			}
		}
	}
	return b.String() + "\n" + m.Closing
}

func (m Manual) usage(verb Verb) string {
	line := strings.TrimSpace(fmt.Sprintf("%s %s %s", m.App.Name, verb, verb.ArgsUsage))
	if len(verb.Flags) > 0 {
		line += " [FLAGS]"
	}
	return line
}

// byCategory keeps the order of definition, with the verb's own flags first.
func byCategory(flags []cli.Flag) (titles []string, grouped map[string][]cli.Flag) {
	grouped = map[string][]cli.Flag{}
	for _, flag := range visible(flags) {
		title := own
		if categorised, ok := flag.(cli.CategorizableFlag); ok {
			title = cmp.Or(categorised.GetCategory(), own)
		}
		if grouped[title] == nil && title != own {
			titles = append(titles, title)
		}
		grouped[title] = append(grouped[title], flag)
	}
	if grouped[own] != nil {
		titles = append([]string{own}, titles...)
	}
	return titles, grouped
}

// describe follows package flag's convention: the word in backquotes names the value.
func describe(flag cli.Flag) (placeholder, usage string) {
	if doc, ok := flag.(cli.DocGenerationFlag); ok {
		usage = doc.GetUsage()
	}
	if parts := strings.Split(usage, "`"); len(parts) == 3 {
		return parts[1], strings.Join(parts, "")
	}
	if takesValue(flag) {
		placeholder = "VALUE"
	}
	return placeholder, usage
}

// synopsis gives, for example, "-m, --map FILE".
func synopsis(flag cli.Flag) string {
	text := dashed(flag.Names()[0])
	for _, alias := range flag.Names()[1:] {
		if len(alias) == 1 {
			text = dashed(alias) + ", " + text
		}
	}
	placeholder, _ := describe(flag)
	if choices(placeholder) != nil {
		placeholder = "WORD" // The usage beside it lists them.
	}
	return strings.TrimSpace(text + " " + placeholder)
}

// wrap fills lines of the given width with words. A longer word gets a line of its own.
func wrap(words []string, width int) []string {
	var lines []string
	for _, word := range words {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
}

// choices gives the words of a placeholder such as "json|yaml", and nil for any other.
func choices(placeholder string) []string {
	if !strings.Contains(placeholder, "|") || placeholder != strings.ToLower(placeholder) {
		return nil
	}
	return strings.Split(placeholder, "|")
}
