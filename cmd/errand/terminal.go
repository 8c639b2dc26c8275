package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// printable drops the control characters with which an issue's or a command's text could take over a terminal, and
// the invisible ones that defuse text on GitHub.
func printable(text string) string {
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
	_, err := io.WriteString(s.Writer, printable(string(p)))
	return len(p), err
}

// keyboard reads a person's replies.
type keyboard struct {
	in  *bufio.Reader
	out io.Writer
}

// ask returns one line. It fails with io.EOF when there is nobody to ask.
func (k keyboard) ask(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(k.out, prompt)
	type reply struct {
		line string
		err  error
	}
	replies := make(chan reply, 1)
	go func() {
		line, err := k.in.ReadString('\n')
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
