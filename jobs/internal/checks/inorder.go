package checks

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/secret/redact"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/internal/worktree"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Sequence is the work of a job that has no agent.
type Sequence struct {
	// Workspace is open at Commit, and is left open.
	Workspace *workspace.Workspace
	Repo      *worktree.Repo
	Commit    string
	Policy    *policy.Policy
	Redactor  *redact.Redactor
	// Scratch is as [Input.Scratch].
	Scratch string
}

// RunInOrder runs the catalog's commands one after another in one sandbox, and stops at the first required one that
// does not pass. There is no change to prove, so the best verdict is Checked, and the findings are all that were found.
func RunInOrder(ctx context.Context, in Sequence) (Result, error) {
	l := newRecorder(Input{Repo: in.Repo, Policy: in.Policy, Redactor: in.Redactor, Scratch: in.Scratch})
	var err error
	if l.toolchains, err = in.Workspace.Toolchains(ctx); err != nil {
		return Result{}, err
	}
	d := verdict.Decision{Verdict: proof.Checked, Ready: true, Reason: "every required command passed"}
	if len(in.Policy.Commands) == 0 {
		d = verdict.Decision{Verdict: proof.Unverified, Reason: "the catalog has no commands"}
	}
	var findings []proof.Finding
	var scanners []Scanner
	for _, command := range in.Policy.Commands {
		if !d.Ready {
			l.note("%s did not run, because an earlier command did not pass.", command.Name)
			continue
		}
		o, err := l.runOne(ctx, in.Workspace, plan{way: proof.OnHead, commit: in.Commit, full: true}, command)
		if err != nil {
			return Result{}, err
		}
		l.runs[len(l.runs)-1].Required = command.Required
		if scan := o.Outcome.Scan; scan != nil {
			s := session{observed: map[string]*observation{command.Name: o}}
			findings = append(findings, scan.Findings...)
			scanners = append(scanners, Scanner{Command: command.Name, After: s.countFindings(command.Name)})
		}
		if n := o.Run.Counts; n != nil && n.Skipped > 0 {
			l.note("Tests skipped in %s: %d.", command.Name, n.Skipped)
		}
		if o.Outcome.Status == proof.Pass {
			continue
		}
		stop := verdict.Decision{Verdict: proof.Failed, Reason: command.Name + " fails"}
		if !o.Outcome.Conclusive() {
			stop = verdict.Decision{Verdict: proof.Unverified, Reason: verdict.Explain(command.Name, o.Outcome)}
		}
		if command.Required {
			d = stop
		} else {
			l.note("The optional command %s.", stop.Reason)
		}
	}
	findings = l.listFindings(findings)
	r, err := l.finish(d, nil)
	r.Evidence.Findings = findings
	r.Scanners = scanners
	return r, err
}
