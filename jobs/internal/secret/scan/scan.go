// Package scan finds credentials in what is about to leave the server: gitleaks' rules find anyone's, and a
// redactor finds the server's own.
//
// Nothing in the scanned text can turn a rule off: the agent can write a "gitleaks:allow" comment, so those are
// ignored. Only an [Allowlist] that maintainers have merged lets a finding through, and never one of the server's own.
package scan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/textfile"
)

// KnownRule is the rule of a finding that is one of the server's own secrets.
const KnownRule = "errand-known-secret"

// Finding says where a secret is, and never what it is.
type Finding struct {
	Rule string `json:"rule"`
	File string `json:"file"`
	// Line counts from 1.
	Line int `json:"line"`
}

// A Scanner is safe for concurrent use. The rules are compiled at the first scan, once for the process.
type Scanner struct {
	redactor *redact.Redactor
	allowed  Allowlist
}

// New returns a scanner that also finds the secrets that redactor knows, now or later.
func New(redactor *redact.Redactor) *Scanner {
	return &Scanner{redactor: redactor}
}

// Allowing returns a scanner that does not report what a repository allows. It masks as much as before.
func (s *Scanner) Allowing(allowed Allowlist) *Scanner {
	return &Scanner{redactor: s.redactor, allowed: allowed}
}

// Scan returns the secrets in a file, by line. path decides which rules apply, and may be empty for other text.
func (s *Scanner) Scan(path string, content []byte) []Finding {
	return s.ScanChange(path, nil, content)
}

// ScanChange is Scan without the secrets that the file held before, such as a test's sample key. The server's own
// secrets are reported even then.
func (s *Scanner) ScanChange(path string, before, after []byte) []Finding {
	findings := s.scanBytes(path, before, after)
	// In UTF-16 no secret is there byte for byte. The bytes are scanned all the same, since any file can begin with a mark.
	if text := textfile.Decode(after); !bytes.HasSuffix(after, []byte(text)) {
		for _, finding := range s.scanBytes(path, []byte(textfile.Decode(before)), []byte(text)) {
			if !slices.Contains(findings, finding) {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

func (s *Scanner) scanBytes(path string, before, after []byte) []Finding {
	var leaks []leak
	start, end := editedPart(before, after)
	for _, l := range detectLeaks(path, after[start:end], s.allowed) {
		if l.start == l.end { // the file's name is the finding
			if !bytes.Equal(before, after) {
				leaks = append(leaks, l)
			}
		} else if !bytes.Contains(before, after[start+l.start:start+l.end]) {
			leaks = append(leaks, leak{l.rule, start + l.start, start + l.end})
		}
	}
	for _, offset := range s.redactor.Find(after) {
		leaks = append(leaks, leak{rule: KnownRule, start: offset})
	}
	if len(s.redactor.Find([]byte(path))) > 0 {
		leaks = append(leaks, leak{rule: KnownRule})
	}
	if len(leaks) == 0 {
		return nil
	}
	sortLeaks(leaks)

	file := string(s.Mask([]byte(path)))
	var findings []Finding
	seen := map[Finding]bool{}
	line, counted := 1, 0
	for _, l := range leaks {
		line, counted = line+bytes.Count(after[counted:l.start], []byte("\n")), l.start
		if l.rule != KnownRule && s.allowed.hasFingerprint(path, l.rule, line) {
			continue
		}
		if finding := (Finding{l.rule, file, line}); !seen[finding] {
			findings, seen[finding] = append(findings, finding), true
		}
	}
	return findings
}

// Mask returns a copy of content after the redactor's replacements, with every other secret masked as well.
func (s *Scanner) Mask(content []byte) []byte {
	masked := bytes.NewBuffer(make([]byte, 0, len(content)+bytes.MinRead))
	_, _ = masked.ReadFrom(s.Masked(bytes.NewReader(content))) // memory does not fail
	return masked.Bytes()
}

func sortLeaks(leaks []leak) {
	slices.SortFunc(leaks, func(a, b leak) int { return cmp.Or(a.start-b.start, cmp.Compare(a.rule, b.rule)) })
}
