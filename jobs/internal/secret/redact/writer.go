package redact

import (
	"io"
	"io/fs"
	"slices"
	"sync"
)

// pieceSize bounds a writer's buffers however large a write is.
const pieceSize = 64 << 10

// Writer returns a writer that redacts into dst, however the stream is split into writes. It passes everything on at
// once, except an ending that could still become a match. Close writes that out and leaves dst open. The writer is
// safe for concurrent use, but give each stream its own: interleaving two can break a secret apart.
func (r *Redactor) Writer(dst io.Writer) io.WriteCloser {
	return &writer{redactor: r, dst: dst}
}

// Messages returns a writer for whole messages. It holds nothing back, so they stay in order with what else dst gets.
func (r *Redactor) Messages(dst io.Writer) io.WriteCloser { return messages{r, dst} }

type messages struct {
	redactor *Redactor
	dst      io.Writer
}

func (m messages) Write(message []byte) (int, error) {
	_, err := m.dst.Write(m.redactor.Bytes(message))
	return len(message), err
}

func (messages) Close() error { return nil }

type writer struct {
	redactor *Redactor
	dst      io.Writer

	mu sync.Mutex
	// text is a little context followed by what is undecided. See [matcher.rewrite] for from and done.
	text       []byte
	from, done int
	out        []byte
	err        error
}

func (w *writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := 0
	for piece := range slices.Chunk(p, pieceSize) {
		w.feed(piece, false)
		if w.err != nil {
			break
		}
		written += len(piece)
	}
	return written, w.err
}

func (w *writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == fs.ErrClosed { //nolint:errorlint // dst's own error may wrap it
		return nil
	}
	w.feed(nil, true)
	if w.err != nil {
		return w.err
	}
	w.err = fs.ErrClosed
	return nil
}

func (w *writer) feed(piece []byte, final bool) {
	if w.err != nil {
		return
	}
	w.text = append(w.text, piece...)
	w.out, w.from, w.done = w.redactor.current().rewrite(w.out[:0], window{w.text, final}, w.from, w.done)

	drop := max(0, w.from-lookBehind)
	w.text = w.text[:copy(w.text, w.text[drop:])]
	w.from = w.from - drop
	w.done = w.done - drop
	if len(w.out) > 0 {
		_, w.err = w.dst.Write(w.out)
	}
}
