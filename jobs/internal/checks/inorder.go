package checks

import (
	"context"

	"github.com/errand-bot/errand/jobs/internal/checks/verdict"
	"github.com/errand-bot/errand/jobs/internal/workspace"
	"github.com/errand-bot/errand/jobs/proof"
)

// RunInOrder runs the catalog's commands one after another in one sandbox, and stops at the first required one that
// does not pass. There is no change to prove, so the best verdict is Checked, and the findings are all that were found.
//
// The workspace is open at in.Head, and is left open. Of the input, only Repo, Head, Policy, Scratch and Redactor are needed.
func RunInOrder(ctx context.Context, b *workspace.Workspace, in Input) (Result, error) {
	l := newRecorder(in)
	var err error
	if l.toolchains, err = b.Toolchains(ctx); err != nil {
		return Result{}, err
	}
	d := proof.Evidence{Verdict: proof.Checked, Ready: true, Reason: "every required command passed"}
	if len(in.Policy.Commands) == 0 {
		d = proof.Evidence{Verdict: proof.Unverified, Reason: "the catalog has no commands"}
	}
	var findings []proof.Finding
	for _, command := range in.Policy.Commands {
		if !d.Ready {
			l.note("%s did not run, because an earlier command did not pass.", command.Name)
			continue
		}
		p := plan{way: proof.OnHead, commit: in.Head, full: true}
		o, err := l.observe(ctx, b, p, command)
		if err != nil {
			return Result{}, err
		}
		o.Run.Required = command.Required
		l.record(p, o)
		if scan := o.Outcome.Scan; scan != nil {
			findings = append(findings, scan.Findings...)
			l.scanners = append(l.scanners, measureFindings(command.Name, nil, o.Outcome))
		}
		if n := o.Run.Counts; n != nil && n.Skipped > 0 {
			l.note("Tests skipped in %s: %d.", command.Name, n.Skipped)
		}
		if o.Outcome.Status == proof.Pass {
			continue
		}
		stop := proof.Evidence{Verdict: proof.Failed, Reason: command.Name + " fails"}
		if !o.Outcome.Conclusive() {
			stop = proof.Evidence{Verdict: proof.Unverified, Reason: verdict.Explain(command.Name, o.Outcome)}
		}
		if command.Required {
			d = stop
		} else {
			l.note("The optional command %s.", stop.Reason)
		}
	}
	d.Findings = l.listFindings(findings)
	return l.finish(d, nil)
}
