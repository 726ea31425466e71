package master

import "context"

// MarkFile is where a run leaves a random text on a host, to tell that host's minion from any other under its id.
const MarkFile = "/run/saltstrap-mark"

// MarkReader is a Master that sees every answer to a job, and not only the first for each id.
type MarkReader interface {
	// ReadMarks asks the id for the content of MarkFile, listens for as long as a ping
	// that goes unanswered, and returns every answer. An error of the minion's is an answer too.
	ReadMarks(ctx context.Context, id string) ([]string, error)
}
