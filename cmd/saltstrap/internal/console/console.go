// Package console owns the three streams. Results go to stdout, progress and
// errors to stderr, and questions to the terminal. Text that came from a host
// or a file passes through text.Printable before it is shown.
package console

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	// Line by line, since tmux copies the screen into its history when all of it is erased at once.
	eraseLineAbove = "\x1b[2K\r\x1b[A\x1b[2K"
	// Without wrapping, each line of the footer takes one row however narrow the terminal.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
	// A line that is too long leaves its last character in the last column; this erases it.
	endLine = "\x1b[K\n"
)

// maxWaiting is how much may wait for a slow stderr before Trace leaves lines out.
const maxWaiting = 8 << 20

// Console is safe for use from many goroutines. What goes to stderr is queued, so
// that a reader who pauses, or an open question, holds up no host.
type Console struct {
	// Out and Err colour text for stdout and stderr.
	Out, Err Style

	stdin          io.Reader
	stdout, stderr io.Writer

	// printing guards stdout and lostOut.
	printing sync.Mutex
	lostOut  error

	// drawing guards stderr and drawn, the number of footer lines on it.
	drawing sync.Mutex
	drawn   int

	mu        sync.Mutex
	waiting   []byte
	footer    []string
	leftOut   int
	scheduled bool
}

// New takes colour away from streams that are not terminals, and from all under NO_COLOR.
func New(stdin io.Reader, stdout, stderr io.Writer) *Console {
	return &Console{Out: styleFor(stdout), Err: styleFor(stderr), stdin: stdin, stdout: stdout, stderr: stderr}
}

// Print writes a result to stdout.
func (c *Console) Print(text string) {
	if sameFile(c.stdout, c.stderr) {
		c.Flush()
	}
	c.printing.Lock()
	defer c.printing.Unlock()
	if _, err := io.WriteString(c.stdout, text); err != nil && c.lostOut == nil {
		c.lostOut = err
	}
}

// PrintError is the first failure to write to stdout, such as a full disk.
func (c *Console) PrintError() error {
	c.printing.Lock()
	defer c.printing.Unlock()
	return c.lostOut
}

// Say writes one message to stderr, above the footer.
func (c *Console) Say(text string) {
	c.update(func() { c.waiting = append(c.waiting, strings.TrimSuffix(text, "\n")+"\n"...) })
}

// Trace is Say for a line of remote output, of which there can be any amount.
func (c *Console) Trace(line string) {
	c.update(func() {
		if len(c.waiting) < maxWaiting {
			c.waiting = append(c.waiting, line+"\n"...)
		} else {
			c.leftOut++
		}
	})
}

// Rows is the height of the terminal on stderr. It is zero where nothing should
// be redrawn, which includes CI systems that record a terminal's output.
func (c *Console) Rows() int {
	fd, ok := terminal(c.stderr)
	if !ok || os.Getenv("TERM") == "dumb" || os.Getenv("CI") != "" {
		return 0
	}
	_, rows, err := term.GetSize(fd)
	if err != nil {
		return 0
	}
	return rows
}

// SetFooter replaces the lines that stay at the bottom of stderr. They must be fewer than Rows.
func (c *Console) SetFooter(lines []string) {
	c.update(func() { c.footer = lines })
}

func (c *Console) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if change(); !c.scheduled {
		c.scheduled = true
		go c.Flush()
	}
}

// Flush returns once stderr has taken all that was said.
func (c *Console) Flush() {
	c.drawing.Lock()
	defer c.drawing.Unlock()
	c.redraw(true)
}

// redraw makes one write, so that the footer does not flicker.
func (c *Console) redraw(withFooter bool) {
	c.mu.Lock()
	above, footer, leftOut := c.waiting, c.footer, c.leftOut
	c.waiting, c.leftOut, c.scheduled = nil, 0, false
	c.mu.Unlock()

	out := append(bytes.Repeat([]byte(eraseLineAbove), c.drawn), above...)
	if leftOut > 0 {
		out = fmt.Appendf(out, "(%s of output left out, as stderr did not keep up; --log-file gets all)\n", Count(leftOut, "line"))
	}
	if c.drawn = 0; withFooter && len(footer) > 0 {
		out, c.drawn = append(out, wrapOff+strings.Join(footer, endLine)+endLine+wrapOn...), len(footer)
	}
	if len(out) > 0 {
		_, _ = c.stderr.Write(out) // A lost stderr must not stop a run.
	}
}

// sameFile is true on a terminal and under 2>&1, where the order of the two streams shows.
func sameFile(a, b io.Writer) bool {
	stat := func(stream io.Writer) (info os.FileInfo) {
		if file, ok := stream.(*os.File); ok {
			info, _ = file.Stat()
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

func terminal(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}
