package review

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/jobs/proof"
	"github.com/errand-bot/errand/sandbox"
)

const (
	maxFindings = 20
	// maxTests is low, since each file costs a run of the whole suite.
	maxTests        = 5
	maxTestBytes    = 64 << 10
	maxSummaryBytes = 2000
	maxPathBytes    = 500
)

// submission is the arguments of submit_review.
type submission struct {
	Findings []claim `json:"findings" jsonschema:"What the change misses or breaks, the gravest first. Empty if you found nothing."`
}

type claim struct {
	Summary string `json:"summary" jsonschema:"In a sentence or two: the input, what should happen, and what does."`
	Path    string `json:"path,omitempty" jsonschema:"The file in which the fault lies, from the repository's root."`
	Line    int    `json:"line,omitempty" jsonschema:"The line in that file, as it is with the change."`
	Test    string `json:"test,omitempty" jsonschema:"The path of a test file that you wrote, which fails because of this fault."`
}

func submitReview() agent.Tool {
	return agent.NewEnding[submission]("submit_review", "End your review. Call it by itself, after you have read your last results. "+
		"Errand runs each test that you name, with and without the change.")
}

// findings makes a submission safe to show, and takes each test from the reviewer's saved files.
func (d *desk) findings(ctx context.Context, submitted submission) (findings []job.Finding, omitted int, _ error) {
	claims := slices.DeleteFunc(submitted.Findings, func(c claim) bool { return strings.TrimSpace(c.Summary+c.Path+c.Test) == "" })
	taken := map[string]bool{}
	for _, c := range claims[:min(len(claims), maxFindings)] {
		var finding job.Finding
		finding.Work, c.Path = d.locate(c.Path)
		finding.Claims = proof.ReviewClaims{
			Summary: cmp.Or(d.clean(c.Summary, maxSummaryBytes), "It gave no summary."), Path: d.clean(c.Path, maxPathBytes),
		}
		if c.Path != "" {
			finding.Claims.Line = max(c.Line, 0)
		}
		if strings.TrimSpace(c.Test) != "" {
			finding.Work, c.Test = d.locate(c.Test)
			test, err := d.test(ctx, finding.Work, c.Test)
			if err != nil {
				return nil, 0, err
			}
			if key := fmt.Sprint(finding.Work, " ", c.Test); test.Source != "" && (taken[key] || len(taken) < maxTests) {
				taken[key] = true
			} else if test.Source != "" {
				test.Source = ""
				test.Detail = fmt.Sprintf("only %d of the reviewer's test files are run", maxTests)
			}
			finding.Observed = test
		}
		findings = append(findings, finding)
	}
	return findings, len(claims) - len(findings), nil
}

func (d *desk) clean(text string, limit int) string {
	return plaintext.ClipEnd(strings.TrimSpace(plaintext.Printable(d.run.Publishable(text))), limit)
}

// locate returns the index of the work that a path of the sandbox lies in, and the path from that repository's root.
func (d *desk) locate(name string) (work int, _ string) {
	name = strings.TrimSpace(name)
	if name == "" {
		return 0, ""
	}
	if rest, atHome := strings.CutPrefix(name, "~/"); atHome {
		name = path.Join(sandbox.Home, rest)
	}
	name = strings.TrimPrefix(path.Clean(name), d.session.Workspace.Root()+"/")
	for i, checkout := range d.session.Workspace.Checkouts() {
		if rest, inside := strings.CutPrefix(name, checkout.Dir()+"/"); inside {
			return i, rest
		}
	}
	return 0, name
}

// test returns a test that has yet to be run. If it is not to be, it has no source, and says why.
func (d *desk) test(ctx context.Context, work int, name string) (*proof.ReviewerTest, error) {
	test := &proof.ReviewerTest{Path: d.clean(name, maxPathBytes), Base: proof.NotRun, Reviewed: proof.NotRun}
	source := d.sources[work]
	written, err := source.Repo.Differences(ctx, source.At.Tree, d.files[work].Tree)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(written, func(c worktree.Change) bool { return c.Path == name && c.New.Exists() })
	if at < 0 || test.Path != name {
		test.Detail = "the reviewer wrote no such file, or git ignores it"
		return test, nil
	}
	file := written[at]
	// A test that fails because its writer broke the code shows nothing.
	if file.Old.Exists() && !source.Policy.IsTestFile(name) {
		test.Detail = "it is an edit to a file that is not known to hold only tests"
		return test, nil
	}
	content, err := source.Repo.Blob(file.New.ID)
	isFile := file.New.Mode == worktree.Regular || file.New.Mode == worktree.Executable
	if err != nil || !isFile || len(content) == 0 || len(content) > maxTestBytes || !utf8.Valid(content) {
		test.Detail = fmt.Sprintf("it is not a file of UTF-8 text, of at most %d KB", maxTestBytes>>10)
		return test, nil //nolint:nilerr // a blob that cannot be read is too large, or a submodule
	}
	test.Source = d.run.Publishable(string(content)) // so that what is run is what the proof shows
	test.Executable = file.New.Mode == worktree.Executable
	return test, nil
}
