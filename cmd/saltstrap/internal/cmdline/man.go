package cmdline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/urfave/cli/v2"
)

var literal = strings.NewReplacer("*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`)

// Man is the manual page, in roff. It describes the flags that verbs share only once.
func (m Manual) Man() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%% %s 1 \"\" \"%s\"\n\n# NAME\n\n%s - %s\n\n", strings.ToUpper(m.App.Name), m.App.Version, m.App.Name, m.App.Usage)
	fmt.Fprintf(&b, "# SYNOPSIS\n\n**%s** VERB \\[NAME|GLOB ...] \\[FLAGS]\n\n", m.App.Name)
	fmt.Fprintf(&b, "# DESCRIPTION\n\n%s\n\n```\n%s\n```\n\n# VERBS\n\n", literal.Replace(m.App.Description), m.App.UsageText)

	var shared []cli.Flag
	for _, verb := range Leaves(m.App.VisibleCommands()) {
		fmt.Fprintf(&b, "### %s\n\n%s\n\n```\n%s\n```\n\n", literal.Replace(m.usage(verb)),
			literal.Replace(cmp.Or(verb.Description, verb.Usage)), verb.UsageText)
		titles, flags := byCategory(verb.Flags)
		defineFlags(&b, flags[own])
		titles = slices.DeleteFunc(titles, func(title string) bool { return title == own })
		if len(titles) > 0 {
			fmt.Fprintf(&b, "Shared flags: %s.\n\n", strings.Join(titles, ", "))
		}
		for _, title := range titles {
			shared = append(shared, slices.DeleteFunc(flags[title],
				func(flag cli.Flag) bool { return lookup(shared, flag.Names()[0]) != nil })...)
		}
	}

	fmt.Fprintf(&b, "# SHARED FLAGS\n\n**%s help** VERB lists exactly those that a verb takes.\n\n", m.App.Name)
	titles, flags := byCategory(shared)
	for _, title := range titles {
		fmt.Fprintf(&b, "### %s\n\n", title)
		defineFlags(&b, flags[title])
	}
	fmt.Fprintf(&b, "# EXIT STATUS\n\n```\n%s```\n", m.Closing)
	return string(md2man.Render([]byte(b.String())))
}

func defineFlags(b *strings.Builder, flags []cli.Flag) {
	for _, flag := range flags {
		_, usage := describe(flag)
		fmt.Fprintf(b, "**%s**\n: %s\n\n", synopsis(flag), literal.Replace(usage))
	}
}
