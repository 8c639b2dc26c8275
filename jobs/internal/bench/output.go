package bench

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
	head  []byte
	// tail is a ring once it is full, and its oldest byte is at next.
	tail  []byte
	next  int
	total int64
}

func newOutput(live io.Writer, limit int) *output { return &output{live: live, limit: max(limit, 2)} }

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := len(p)
	if room := int64(o.limit) - o.total; room > 0 {
		_, _ = o.live.Write(p[:min(int64(size), room)])
	}
	o.total += int64(size)
	o.head, p = fill(o.head, p, o.limit/2)
	o.tail, p = fill(o.tail, p, o.limit-o.limit/2)
	for len(p) > 0 {
		n := copy(o.tail[o.next:], p)
		o.next, p = (o.next+n)%len(o.tail), p[n:]
	}
	return size, nil
}

func fill(buffer, p []byte, size int) (filled, rest []byte) {
	n := min(len(p), size-len(buffer))
	return append(buffer, p[:n]...), p[n:]
}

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
	return slices.Concat(o.head, o.gap(o.omitted()), o.tail[o.next:], o.tail[:o.next])
}

// finish gives the job log the end of a stream that was cut, and leaves it at the start of a line.
func (o *output) finish() (kept []byte, cut bool) {
	kept = o.bytes()
	ending := int(min(o.omitted(), int64(len(o.tail)), 64<<10))
	_, _ = o.live.Write(slices.Concat(o.gap(o.omitted()-int64(ending)), kept[len(kept)-ending:]))
	if len(kept) > 0 && !bytes.HasSuffix(kept, []byte("\n")) {
		_, _ = o.live.Write([]byte("\n"))
	}
	return kept, o.omitted() > 0
}

// lastLines returns as much of a log's end as fits in a comment.
func lastLines(log []byte) string {
	lines := strings.Split(strings.TrimSpace(string(log[max(len(log)-4096, 0):])), "\n")
	return strings.ToValidUTF8(strings.Join(lines[max(len(lines)-40, 0):], "\n"), "")
}

// reportBuffer holds a whole stream, or nothing if that is too long.
type reportBuffer struct {
	data []byte
	room int64
	over bool
}

func (r *reportBuffer) Write(p []byte) (int, error) {
	if r.over = r.over || int64(len(r.data)+len(p)) > r.room; r.over {
		r.data = nil
	} else {
		r.data = append(r.data, p...)
	}
	return len(p), nil
}
