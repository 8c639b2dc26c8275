package doctor

import (
	"context"
	"path"

	"github.com/errand-bot/errand/jobs/ci"
)

func (r repository) checkCI(ctx context.Context) {
	exposures, err := r.exposures(ctx)
	if err != nil {
		r.report.failCall(r.String(), err)
		return
	}
	for _, exposure := range exposures {
		reportExposure(r.String(), exposure, r.report)
	}
	if len(exposures) == 0 {
		r.report.pass(r.String(), "no workflow gives a secret to Errand's branches")
	}
}

func (r repository) exposures(ctx context.Context) ([]ci.Exposure, error) {
	files, err := r.client.Folder(ctx, r.DefaultBranch, ci.WorkflowFolder)
	if err != nil {
		return nil, err
	}
	workflows := map[string][]byte{}
	for _, file := range files {
		if name := path.Join(ci.WorkflowFolder, file.Name); ci.IsWorkflow(name) {
			workflows[name], err = r.client.ReadFile(ctx, file)
			if err != nil {
				return nil, err
			}
		}
	}
	mayWrite, err := r.client.WorkflowTokenMayWrite(ctx)
	if err != nil {
		return nil, err
	}
	exposures := ci.Workflows(workflows, ci.Setting{Branch: sampleBranch, TokenMayWrite: mayWrite})
	root, err := r.client.Folder(ctx, r.DefaultBranch, "")
	for _, entry := range root {
		if ci.IsOtherSystem(entry.Name) {
			exposures = append(exposures, ci.Exposure{Source: entry.Name, Certainty: ci.OtherSystem})
		}
	}
	return exposures, err
}

func reportExposure(subject string, exposure ci.Exposure, report Report) {
	const held = ". As it is, a change that an outsider steered waits for a maintainer to read its diff"
	switch detail := exposure.String(); exposure.Certainty {
	case ci.Certain:
		report.fail(subject, detail, "move the secret to an environment that needs a reviewer, or give the job `"+ci.Guard+"`"+held)
	case ci.UnlessEnvironment:
		report.skip(subject, detail, "see that the environment needs a reviewer, or is limited to other branches"+held)
	case ci.UnlessCondition:
		report.skip(subject, detail, "see that this is false for errand/ branches: "+exposure.Condition+held)
	case ci.Possible:
		report.skip(subject, detail, "give the job `permissions: {contents: read}`, and see what its runner and the workflows that it calls can reach"+held)
	case ci.Unreadable, ci.OtherSystem:
		report.skip(subject, detail, "see whether it gives secrets to a push or a pull request"+held)
	}
}
