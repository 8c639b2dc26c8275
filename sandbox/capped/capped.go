// Package capped has writers that bound what another program's output can cost in memory or on disk.
//
// They differ in what happens at the limit. [Head] keeps the start and [Tail] keeps the end; both take all that they
// are given, so the program that writes is never held up. [Writer] fails, which stops a copy whose result would be of
// no use in part.
//
// Limits count bytes, so a cut may fall inside a character or a secret. Redact a stream before it comes here.
package capped

import (
	"bytes"
	"cmp"
	"io"
	"sync"
)

// defaultMax is as much of a program's standard error as an error message can use.
const defaultMax = 2000

// Head keeps the first Max bytes that are written to it, or 2,000 if Max is zero. It is safe for concurrent use.
type Head struct {
	Max int

	mu   sync.Mutex
	kept []byte
}

func (h *Head) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	room := cmp.Or(h.Max, defaultMax) - len(h.kept)
	h.kept = append(h.kept, p[:min(len(p), room)]...)
	return len(p), nil
}

// Bytes returns a copy of what was kept.
func (h *Head) Bytes() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	return bytes.Clone(h.kept)
}

// String returns what was kept, with no space around it, for an error message.
func (h *Head) String() string { return string(bytes.TrimSpace(h.Bytes())) }

// Tail keeps the last Max bytes that are written to it, or 2,000 if Max is zero. It is safe for concurrent use.
type Tail struct {
	Max int

	mu sync.Mutex
	// recent grows to twice the limit before its older half is dropped, so that no byte is moved more than once.
	recent  []byte
	written int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(p))
	t.recent = append(t.recent, t.end(p)...)
	if len(t.recent) >= 2*cmp.Or(t.Max, defaultMax) {
		t.recent = append(t.recent[:0], t.end(t.recent)...)
	}
	return len(p), nil
}

func (t *Tail) end(p []byte) []byte { return p[max(0, len(p)-cmp.Or(t.Max, defaultMax)):] }

// Bytes returns a copy of what was kept, and how many bytes came before that.
func (t *Tail) Bytes() (kept []byte, omitted int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept = bytes.Clone(t.end(t.recent))
	return kept, t.written - int64(len(kept))
}

// String returns what was kept, with no space around it, for an error message.
func (t *Tail) String() string {
	kept, _ := t.Bytes()
	return string(bytes.TrimSpace(kept))
}

// Writer returns a writer that passes at most limit bytes on to w. A write that would go past that passes on what fits,
// and fails with tooMuch.
func Writer(w io.Writer, limit int64, tooMuch error) io.Writer {
	return &writer{w: w, room: max(limit, 0), tooMuch: tooMuch}
}

type writer struct {
	w       io.Writer
	room    int64
	tooMuch error
}

func (w *writer) Write(p []byte) (int, error) {
	n, err := w.w.Write(p[:min(int64(len(p)), w.room)])
	w.room -= int64(n)
	if err == nil && n < len(p) {
		err = w.tooMuch
	}
	return n, err
}
