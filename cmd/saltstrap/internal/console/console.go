// Package console owns the three streams. Results go to stdout, progress and
// errors to stderr, and questions to the terminal. Text that came from a host
// or a file passes through text.Printable before it is shown.
package console

import (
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

// Console is safe for use from many goroutines.
type Console struct {
	// Out and Err colour text for stdout and stderr.
	Out, Err Style

	stdin          io.Reader
	stdout, stderr io.Writer

	mu      sync.Mutex
	footer  []string
	lostOut error
}

// New takes colour away from streams that are not terminals, and from all under NO_COLOR.
func New(stdin io.Reader, stdout, stderr io.Writer) *Console {
	return &Console{Out: styleFor(stdout), Err: styleFor(stderr), stdin: stdin, stdout: stdout, stderr: stderr}
}

// Print writes a result to stdout.
func (c *Console) Print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := io.WriteString(c.stdout, text); err != nil && c.lostOut == nil {
		c.lostOut = err
	}
}

// PrintError is the first failure to write to stdout, such as a full disk.
func (c *Console) PrintError() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lostOut
}

// Say writes one message to stderr, above the footer.
func (c *Console) Say(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.redraw(strings.TrimSuffix(text, "\n")+"\n", c.footer)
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
	c.mu.Lock()
	defer c.mu.Unlock()
	c.redraw("", lines)
}

// redraw makes one write, so that the footer does not flicker.
func (c *Console) redraw(above string, footer []string) {
	var b strings.Builder
	b.WriteString(strings.Repeat(eraseLineAbove, len(c.footer)))
	b.WriteString(above)
	if len(footer) > 0 {
		b.WriteString(wrapOff + strings.Join(footer, endLine) + endLine + wrapOn)
	}
	c.footer = footer
	_, _ = io.WriteString(c.stderr, b.String()) // A lost stderr must not stop a run.
}

func terminal(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	fd = int(file.Fd())
	return fd, term.IsTerminal(fd)
}
