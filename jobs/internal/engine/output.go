package engine

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/sandbox/capped"
)

const (
	// maxLineBytes leaves room for an event that holds an image.
	maxLineBytes = 16 << 20
	tailBytes    = 4 << 10
)

// lines hands on each whole line that is written to it, and drops one that is too long.
type lines struct {
	each    func(line []byte)
	partial []byte
	tooLong bool
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if l.tooLong = l.tooLong || len(l.partial)+len(piece) > maxLineBytes; !l.tooLong {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if !l.tooLong {
			l.each(l.partial)
		}
		l.partial, l.tooLong = l.partial[:0], false
	}
	return len(p), nil
}

// lastWords returns the end of a program's output, for an error.
func lastWords(output *capped.Tail) string {
	kept, omitted := output.Bytes()
	text := string(kept)
	if omitted > 0 {
		text = text[max(0, strings.IndexAny(text, " \n")):] // half of a secret would pass the redactor
	}
	return strings.TrimSpace(printable(text))
}

// reportFailure adds an error that the program gave as an event to what it printed.
func (l *launch) reportFailure(message string) { _, _ = fmt.Fprintln(&l.output, message) }

// printable replaces what some providers and databases reject.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// clip keeps the start and the end of a long text.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return printable(fmt.Sprintf("%s\n[… %d bytes left out …]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]))
}
