package engine

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/errand-bot/errand/jobs/plaintext"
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
		l.tooLong = l.tooLong || len(l.partial)+len(piece) > maxLineBytes
		if !l.tooLong {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if !l.tooLong {
			l.each(l.partial)
		}
		l.partial = l.partial[:0]
		l.tooLong = false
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
	return strings.TrimSpace(plaintext.Printable(text))
}

// reportFailure adds an error that the program gave as an event to what it printed.
func (l *launch) reportFailure(message string) { _, _ = fmt.Fprintln(&l.output, message) }
