// Package actor says who runs this program, for the records of what it does.
package actor

import (
	"cmp"
	"crypto/rand"
	"os"
	"sync"

	"saltstrap/internal/model"
	"saltstrap/internal/sshconn/sshconfig"
)

var run = sync.OnceValue(func() string { return rand.Text()[:12] })

// For describes this process at work on a verb.
func For(verb string) model.Actor {
	machine, _ := os.Hostname()
	operator := cmp.Or(os.Getenv("SALTSTRAP_OPERATOR"), os.Getenv("SUDO_USER"), sshconfig.Operator())
	return model.Actor{Operator: operator, Machine: machine, Verb: verb, Run: run()}
}
