package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// forTerminal drops the control characters with which an issue's or a command's text could take over a terminal, and
// the invisible ones that defuse text on GitHub.
func forTerminal(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u200b') {
			return -1
		}
		return r
	}, text)
}

// screen is a writer for text that others wrote.
type screen struct{ io.Writer }

func (s screen) Write(p []byte) (int, error) {
	_, err := io.WriteString(s.Writer, forTerminal(string(p)))
	return len(p), err
}

// keyboard reads a person's replies.
type keyboard struct {
	in  *bufio.Reader
	out io.Writer
	// terminal is nil when the replies come from a file or a pipe.
	terminal *os.File
}

// newKeyboard is for questions that come unannounced, in the middle of a job.
func newKeyboard(in io.Reader, out io.Writer) keyboard {
	k := keyboard{in: bufio.NewReader(in), out: out}
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		k.terminal = file
	}
	return k
}

// typed reports whether a line is already waiting at the terminal.
func (k keyboard) typed() bool {
	if k.terminal == nil {
		return false
	}
	fds := []unix.PollFd{{Fd: int32(k.terminal.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return k.in.Buffered() > 0 || (err == nil && fds[0].Revents == unix.POLLIN)
}

// ask returns one line, or all that were pasted together. It fails with io.EOF when there is nobody to ask.
func (k keyboard) ask(ctx context.Context, prompt string) (string, error) {
	// An Enter that was pressed while the job ran must not accept what nobody has read.
	for k.typed() {
		if next, err := k.in.Peek(1); err != nil || next[0] != '\n' {
			break
		}
		_, _ = k.in.Discard(1)
	}
	fmt.Fprint(k.out, prompt)
	type reply struct {
		line string
		err  error
	}
	replies := make(chan reply, 1)
	go func() {
		line, err := k.in.ReadString('\n')
		for err == nil && k.typed() {
			var more string
			more, err = k.in.ReadString('\n')
			line += more
		}
		if line != "" {
			err = nil
		}
		replies <- reply{strings.TrimSpace(line), err}
	}()
	select {
	case r := <-replies:
		return r.line, r.err
	case <-ctx.Done():
		return "", io.EOF
	}
}
