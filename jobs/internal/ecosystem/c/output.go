package c

import (
	"cmp"
	"regexp"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
)

// complaint matches a line that tells of a failure, and not one that passes a test named after errors.
var (
	complaint = regexp.MustCompile(`(?i)\b(?:fail(?:s|ed|ure)?|error|assert(?:ion)?|expected|not ok)\b|^\*\*\*`)
	passing   = regexp.MustCompile(`:PASS$|^\[ +(?:RUN|OK) +\]|^ok\b|^Test #\d+: `)
)

// output is what a failing test printed. One such test is often a program with hundreds of cases, so it is kept from
// its first complaint on.
type output struct {
	// ending is the runner's word for how it ended.
	ending               string
	start, fromComplaint string
}

func (o *output) add(line string) {
	report.Keep(&o.start, line)
	if !passing.MatchString(line) && (o.fromComplaint != "" || complaint.MatchString(line)) {
		report.Keep(&o.fromComplaint, line)
	}
}

func (o *output) text() string { return cmp.Or(o.fromComplaint, o.start) + o.ending }
