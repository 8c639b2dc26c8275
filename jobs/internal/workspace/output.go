package workspace

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// output keeps the first and the last half of a limit's worth of a stream, and passes the stream on to the job log
// until the limit is reached. It takes text that is already redacted, so a cut cannot expose part of a secret.
type output struct {
	mu    sync.Mutex
	live  io.Writer
	limit int
	// kept's second half is a ring once it is full, and the ring's oldest byte is at next.
	kept  []byte
	next  int
	total int64
}

const (
	// Output longer than shortOutput gets all its room at once. Growing to it would leave five times as much behind.
	shortOutput  = 256 << 10
	gapNoteBytes = 128
)

func newOutput(live io.Writer, limit int) *output { return &output{live: live, limit: max(limit, 2)} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := len(p)
	if room := int64(o.limit) - o.total; room > 0 {
		_, _ = o.live.Write(p[:min(int64(size), room)])
	}
	o.total += int64(size)
	n := min(len(p), o.limit-len(o.kept))
	if len(o.kept)+n > min(shortOutput, o.limit-1) {
		o.kept = slices.Grow(o.kept, o.limit+gapNoteBytes-len(o.kept))
	}
	o.kept = append(o.kept, p[:n]...)
	p = p[n:]
	for tail := o.tail(); len(p) > 0; {
		n := copy(tail[o.next:], p)
		o.next = (o.next + n) % len(tail)
		p = p[n:]
	}
	return size, nil
}

func (o *output) head() []byte { return o.kept[:min(len(o.kept), o.limit/2)] }
func (o *output) tail() []byte { return o.kept[len(o.head()):] }

func (o *output) omitted() int64 { return max(o.total-int64(o.limit), 0) }

func (o *output) gap(omitted int64) []byte {
	if omitted == 0 {
		return nil
	}
	return fmt.Appendf(nil, "\n[%d bytes left out: the output is over the limit of %d bytes]\n", omitted, o.limit)
}

func (o *output) bytes() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Concat(o.head(), o.gap(o.omitted()), o.tail()[o.next:], o.tail()[:o.next])
}

// finish gives the job log the end of a stream that was cut, and leaves it at the start of a line. It hands over what
// was kept without a copy, and o then starts afresh.
func (o *output) finish() (kept []byte, cut bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tail := o.tail()
	for _, part := range [][]byte{tail[:o.next], tail[o.next:], tail} {
		slices.Reverse(part)
	}
	kept = slices.Insert(o.kept, len(o.head()), o.gap(o.omitted())...)
	if len(kept) < cap(kept)/2 {
		kept = slices.Clone(kept)
	}
	ending := int(min(o.omitted(), int64(len(tail)), 64<<10))
	_, _ = o.live.Write(slices.Concat(o.gap(o.omitted()-int64(ending)), kept[len(kept)-ending:]))
	if len(kept) > 0 && !bytes.HasSuffix(kept, []byte("\n")) {
		_, _ = o.live.Write([]byte("\n"))
	}
	cut = o.omitted() > 0
	o.kept = nil
	o.next = 0
	o.total = 0
	return kept, cut
}

// lastLines returns as much of a log's end as fits in a comment.
func lastLines(log []byte) string {
	lines := strings.Split(strings.TrimSpace(string(log[max(len(log)-4096, 0):])), "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(len(lines)-40, 0):], "\n"), "")
}
