package checks

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/checks/report"
	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/ecosystem/known"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

var (
	testName = regexp.MustCompile(`(?i)^test|[^a-z]tests?$`)
	testCall = regexp.MustCompile(`^(?:\S*/)?(?:` + strings.Join(known.TestCalls, "|") + `)(?: |$)`)
)

// runsTests reports whether a command is a test command, by its report, its name or its arguments.
func runsTests(c policy.Command) bool {
	if c.Report != "" {
		return c.Report != policy.FormatSARIF
	}
	// A linter's script may be called test:format, and its complaint about a mixed tree must prove nothing.
	return !c.Aside && (testName.MatchString(c.Name) || testCall.MatchString(strings.Join(c.Run, " ")))
}

// askForResults makes a check that calls a known runner plainly report each test, and go on after a failure.
func askForResults(c policy.Command) policy.Command {
	if ask := known.RunnerOf(c.Run).AskForResults; c.Check && ask != nil {
		return ask(c)
	}
	return c
}

// readsLog reports whether a command's report is its log, with both streams in it.
func readsLog(c policy.Command) bool {
	return known.TestFormat(c.Report).BothStreams && c.ReportFile == ""
}

// forWorkspace keeps the two streams in order where the log is the report: the workspace parts them to collect a report.
func forWorkspace(c policy.Command) policy.Command {
	if readsLog(c) {
		c.Report = ""
	}
	return c
}

// read says what a run showed. A pass needs all of a zero exit, a report that could be read, and nothing failing in it.
func read(c policy.Command, r workspace.Result) *verdict.Outcome {
	o := &verdict.Outcome{Status: proof.Pass, ExitCode: r.ExitCode}
	var err error
	switch {
	case r.Status == workspace.TimedOut:
		o.Status = proof.TimedOut
		o.Detail = r.Detail
		if c.Launcher != "" {
			o.Partial, _ = readReported(r)
		} else {
			o.Partial, _ = readTests(c.Report, r.Reports)
		}
		return o
	case r.Status != workspace.Ran:
		o.Status = proof.NotRun
		o.Detail = r.Detail
		return o
	case c.Launcher != "":
		o.Tests, o.StepFails = readReported(r)
	case c.Report == policy.FormatSARIF:
		o.Scan, err = readScan(c, r)
	case readsLog(c):
		o.Tests, err = readLog(c.Report, r)
	case c.Report != "":
		o.Tests, err = readTests(c.Report, r.Reports)
	case runsTests(c) && !r.Truncated:
		o.Tests = recognise(r.Log)
	}
	if o.Tests != nil && len(o.Tests.Cases) > 0 {
		o.Tests.Incomplete = cmp.Or(o.Tests.Incomplete, known.StoppedEarly(r.Log))
	}
	if o.Tests == nil && o.Scan == nil && (r.ExitCode == 126 || r.ExitCode == 127) {
		o.Status = proof.NotRun
		o.Detail = "a program that it calls is missing or not executable"
	} else if err != nil {
		o.Status = proof.Unreadable
		o.Detail = err.Error()
	} else {
		o.Status, o.Detail = statusOf(o)
	}
	return o
}

func statusOf(o *verdict.Outcome) (status proof.Status, detail string) {
	t, scan := cmp.Or(o.Tests, &report.Tests{}), cmp.Or(o.Scan, &report.Scan{})
	failing := hasFailure(t) || slices.ContainsFunc(scan.Findings, func(f proof.Finding) bool { return f.Level == "error" })
	switch {
	case t.Incomplete != "" || scan.Incomplete != "":
		return proof.Incomplete, t.Incomplete + scan.Incomplete
	case len(t.CutOff) > 0:
		return proof.Incomplete, "a crash cut off the tests of " + t.CutOff[0]
	case len(t.Cases) == 0 && failing && o.Tests != nil && t.Broken[0].Status == proof.NoBuild:
		return proof.NoBuild, ""
	case failing && o.ExitCode == 0:
		return proof.Fail, "it exited with 0, but its report has failures"
	case !failing && o.ExitCode != 0 && o.Tests != nil:
		return proof.Fail, fmt.Sprintf("it exited with %d, but no test in its report fails", o.ExitCode)
	case failing && o.StepFails:
		return proof.Fail, "a step other than its tests fails too"
	case failing || o.ExitCode != 0:
		return proof.Fail, ""
	}
	return proof.Pass, ""
}

func content(r workspace.Report) ([]byte, error) {
	if r.Unreadable != "" {
		return nil, fmt.Errorf("%s: %s", r.Source, r.Unreadable)
	}
	return r.Data, nil
}

func readTests(format policy.Format, reports []workspace.Report) (*report.Tests, error) {
	reader := known.TestFormat(format).Read
	if reader == nil {
		return nil, fmt.Errorf("this version cannot read the format %q", format)
	}
	parts := make([]*report.Tests, len(reports))
	for i, r := range reports {
		data, err := content(r)
		if err != nil {
			return nil, err
		}
		if parts[i], err = reader(data); err != nil {
			return nil, err
		}
	}
	return report.Merge(parts...), nil
}

// readLog reads the log, unless the streams were parted: then their order in it cannot be relied on.
func readLog(format policy.Format, r workspace.Result) (*report.Tests, error) {
	if t, err := readTests(format, r.Reports); err == nil && len(r.Reports) > 0 {
		return t, nil
	}
	if r.Truncated {
		return nil, errors.New("its output is over the limit for logs")
	}
	return known.TestFormat(format).Read(r.Log)
}

// readScan lists a finding once when several steps give it, as Bicep's build and lint do.
func readScan(c policy.Command, result workspace.Result) (*report.Scan, error) {
	all, seenIn := &report.Scan{}, map[proof.Finding]int{}
	readStep := known.Builtin(c).ReadScan
	steps := map[string]workspace.Step{}
	for _, step := range result.Steps {
		steps[step.Label] = step
	}
	for i, r := range result.Reports {
		data, err := content(r)
		if err != nil {
			return nil, err
		}
		var scan *report.Scan
		if readStep != nil {
			step := steps[r.Label]
			scan, err = readStep(c, step.Args, step.ExitCode, data)
		} else {
			scan, err = report.SARIF(data, c.Dir, c.IncompleteRules)
		}
		if err != nil && r.Label != "" {
			return nil, fmt.Errorf("%s: %w", r.Label, err)
		} else if err != nil {
			return nil, err
		}
		all.Incomplete = cmp.Or(all.Incomplete, scan.Incomplete)
		for _, f := range scan.Findings {
			f.Command = c.Name
			if first, seen := seenIn[f]; !seen || first == i {
				seenIn[f] = i
				all.Findings = append(all.Findings, f)
			}
		}
	}
	return all, nil
}

// recognise reads the log of a test command that names no format, if it is plainly in one.
func recognise(log []byte) *report.Tests {
	for _, format := range known.TestFormats {
		if !format.Recognisable || !bytes.Contains(log, []byte(format.Sign)) {
			continue
		}
		if t, err := format.Read(log); err == nil && t.Incomplete == "" {
			return t
		}
	}
	return nil
}

func readCoverage(format policy.CoverageFormat, r workspace.Result) (*report.Coverage, error) {
	reader := known.CoverageFormat(format).Read
	if reader == nil || r.Status != workspace.Ran || r.Coverage == nil {
		return nil, errors.New(cmp.Or(r.Detail, "it has no report that can be read"))
	}
	data, err := content(*r.Coverage)
	if err != nil {
		return nil, err
	}
	coverage, err := reader(data)
	if err != nil {
		return nil, err
	}
	return &coverage, nil
}

// redactOutcome cleans what came from a report, which unlike the log reaches the server as it was written.
func redactOutcome(o *verdict.Outcome, r *redact.Redactor) {
	texts := []*string{&o.Detail}
	for _, t := range []*report.Tests{o.Tests, o.Partial} {
		if t == nil {
			continue
		}
		texts = append(texts, &t.Incomplete)
		for i := range t.CutOff {
			texts = append(texts, &t.CutOff[i])
		}
		for i := range t.Cases {
			c := &t.Cases[i]
			texts = append(texts, &c.Suite, &c.Name, &c.Output, &c.Message, &c.Declared, &c.Variant, &c.File, &c.Source)
		}
		for i := range t.Broken {
			texts = append(texts, &t.Broken[i].Name, &t.Broken[i].Output)
		}
	}
	if s := o.Scan; s != nil {
		texts = append(texts, &s.Incomplete)
		for i := range s.Findings {
			texts = append(texts, &s.Findings[i].Rule, &s.Findings[i].Message, &s.Findings[i].File)
		}
	}
	for _, text := range texts {
		if *text != "" {
			*text = strings.ToValidUTF8(r.String(*text), "\uFFFD")
		}
	}
}

// resultsDigest does not depend on the order in which tests finished.
func resultsDigest(o *verdict.Outcome) string {
	var lines []string
	switch {
	case o.Tests != nil:
		for _, c := range o.Tests.Cases {
			lines = append(lines, fmt.Sprintf("%q %s", c.ID(), c.Status))
		}
		for _, b := range o.Tests.Broken {
			lines = append(lines, fmt.Sprintf("%q %s", b.Name, b.Status))
		}
	case o.Scan != nil:
		for _, f := range o.Scan.Findings {
			lines = append(lines, fmt.Sprintf("%q %q %d %s", f.Rule, f.File, f.StartLine, f.Level))
		}
	default:
		return ""
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
