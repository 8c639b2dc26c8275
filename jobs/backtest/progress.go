package backtest

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"sync"
)

// headline matches the lines of a job's log that say a sandbox or a turn has begun, or that a command has ended.
var headline = regexp.MustCompile(`^(?:== (Checking .*) \([0-9a-f]+\)|== \d\d:\d\d:\d\d ([Tt]he recipe .*)|(# [^:]+: (?:exit code|timed out|could not start|hit a limit).*\(.*s\))|── (Turn \d+) ──)$`)

// maxHeadline is as much of a line as is looked at.
const maxHeadline = 400

// headlines passes on those lines alone.
type headlines struct {
	to   io.Writer
	mu   sync.Mutex
	line []byte
}

func (h *headlines) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for part := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(part, []byte("\n"))
		h.line = append(h.line, text[:min(len(text), maxHeadline-len(h.line))]...)
		if !ended {
			continue
		}
		if found := headline.FindSubmatch(h.line); found != nil {
			fmt.Fprintf(h.to, "      %s\n", bytes.Replace(bytes.Join(found[1:], nil), []byte("# "), []byte("  "), 1))
		}
		h.line = h.line[:0]
	}
	return len(p), nil
}
