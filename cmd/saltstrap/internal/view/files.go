package view

import (
	"saltstrap/cmd/saltstrap/internal/console"
	"saltstrap/mapfile"
)

// Error shows a cause and, unless it is empty, a hint.
func Error(style console.Style, cause, hint string) string {
	return message(style.Red("error:"), cause, hint)
}

// Warning shows something in the operator's files that is probably a mistake.
func Warning(style console.Style, problem mapfile.Problem) string {
	return message(style.Yellow("warning:"), problem.Error(), problem.Hint)
}

func message(label, cause, hint string) string {
	var p page
	p.text(0, label+" ", cause)
	p.text(1, "hint: ", hint)
	return p.String()
}
