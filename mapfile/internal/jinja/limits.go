package jinja

import "strings"

// Steps pay for memory as well as time. Each operation, call, item and piece of text is counted
// where it passes through, so a builtin spends steps itself only if its work can outgrow its input.
const (
	maxSteps     = 40_000_000
	maxText      = 64 << 20  // bytes in the output or in any one string
	maxRange     = 1_000_000 // numbers in one range()
	maxCalls     = 100       // macros, includes and imports inside one another
	maxNesting   = 100       // tags and brackets inside one another
	maxDepth     = 5000      // operations or values inside one another
	maxWord      = 200       // characters in a name or number
	bytesPerStep = 8
	itemSteps    = 2 // the price of taking an item, and of storing it somewhere
	objectSteps  = 8 // the price of a token, a scope, a dict or one of its entries
)

func (r *renderer) spend(steps int) {
	if r.steps += steps; r.steps > maxSteps {
		r.fail("the template takes more than %d steps; shorten its loops, or grow long lists with append instead of +", maxSteps)
	}
}

// spendCall pays for a builtin, which may look at each byte of the text that it is given.
func (r *renderer) spendCall(value any, args arguments) {
	r.spend(objectSteps)
	for _, operand := range append([]any{value}, args.positional...) {
		if r.spend(1); isText(operand) {
			r.spend(len(r.anyText(operand)))
		}
	}
}

// spendText pays for reading or making a string, before it is made.
func (r *renderer) spendText(size int) {
	r.checkSize(size)
	r.spend(1 + size/bytesPerStep)
}

func (r *renderer) checkSize(size int) {
	if size > maxText {
		r.fail("the template makes more than %d MiB of text", maxText>>20)
	}
}

// enter and leave bracket every recursion, which keeps the stack small.
func (r *renderer) enter() {
	r.spend(1)
	if r.depth++; r.depth > maxDepth {
		r.fail("operations or values are nested more than %d deep; does a value contain itself?", maxDepth)
	}
}

func (r *renderer) leave() { r.depth-- }

func (r *renderer) write(b *strings.Builder, parts ...string) {
	for _, part := range parts {
		r.checkSize(b.Len() + len(part))
		r.spend(1 + len(part)/bytesPerStep)
		b.WriteString(part)
	}
}
