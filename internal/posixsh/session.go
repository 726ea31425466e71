package posixsh

import _ "embed"

//go:embed sh/session.sh
var sessionSource string

// SessionFunctions defines detach and leave_session for the script that follows it.
var SessionFunctions = withoutComments(sessionSource)
