package scan

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
)

// Masked is [Scanner.Mask] for a stream, of which it holds about one fragment. The result does not depend on how the
// stream is split into reads.
func (s *Scanner) Masked(content io.Reader) io.Reader {
	m := &masker{source: content}
	m.redactor = s.redactor.Writer(&m.text)
	return m
}

type masker struct {
	source   io.Reader
	redactor io.WriteCloser
	piece    [4 << 10]byte
	ended    bool
	err      error

	// text is redacted, and begins with the next fragment. Positions count from there.
	text bytes.Buffer
	// leaks have been found in the overlap. The text before done has been given out or masked.
	leaks []leak
	done  int
	out   bytes.Buffer
}

func (m *masker) Read(p []byte) (int, error) {
	for m.out.Len() == 0 {
		m.fill()
		if m.err != nil {
			return 0, m.err
		}
		if m.text.Len() == 0 {
			return 0, io.EOF
		}
		m.maskFragment()
	}
	return m.out.Read(p)
}

func (m *masker) fill() {
	for m.err == nil && !m.ended && m.text.Len() < fragmentReach {
		n, err := m.source.Read(m.piece[:])
		_, m.err = m.redactor.Write(m.piece[:n])
		m.ended = errors.Is(err, io.EOF)
		if m.ended {
			err = m.redactor.Close()
		}
		m.err = errors.Join(m.err, err)
	}
}

// maskFragment gives out the text up to the next fragment, where no leak that is yet to be found can begin.
func (m *masker) maskFragment() {
	text := m.text.Bytes()
	found, next := detectInFragment(loadDetectors().forPath(""), "", text, 0, Allowlist{})
	m.leaks = append(m.leaks, slices.DeleteFunc(found, func(l leak) bool { return l.start == l.end })...)
	sortLeaks(m.leaks)
	var later []leak
	for _, l := range m.leaks {
		if l.start >= next {
			later = append(later, leak{l.rule, l.start - next, l.end - next})
			continue
		}
		if l.start >= m.done {
			m.out.Write(text[m.done:l.start])
			m.out.WriteString(redact.Mask)
		}
		m.done = max(m.done, l.end)
	}
	m.out.Write(text[min(m.done, next):next])
	m.text.Next(next)
	m.leaks = later
	m.done = max(m.done-next, 0)
}
