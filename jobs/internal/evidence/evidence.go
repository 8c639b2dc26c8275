// Package evidence keeps what the checks found among a job's blobs, from their run until the proof is signed.
package evidence

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/blob"
	"github.com/errand-bot/errand/jobs/internal/checks"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/proof"
)

// Findings is what the checks found, as it is kept until the proof is signed. The logs are beside it.
type Findings struct {
	Evidence proof.Evidence  `json:"evidence"`
	Measures []proof.Measure `json:"measures,omitempty"`
	// SignedNotProved is the list as the proof has it, with what lies outside the checks, such as a link that went unread.
	SignedNotProved []string `json:"signedNotProved,omitempty"`
}

// Folder names a new folder for the logs of checks, until they are stored.
func Folder(r *stage.Run) string { return filepath.Join(r.Scratch, "checks-"+job.NewID()) }

// Store keeps the result of checking some work's head.
func Store(ctx context.Context, r *stage.Run, work job.Work, result checks.Result) (*job.Checked, error) {
	checked := &job.Checked{
		Verdict: result.Evidence.Verdict, Reason: r.Publishable(result.Evidence.Headline()), Ready: result.Evidence.Ready,
		Repair: result.Repair, Advice: result.Advice,
		Evidence: r.OwnKey(r.Job.Blob("checks/%d-%s", work.Target, work.Head)),
	}
	r.Logf("%s: %s", checked.Verdict, checked.Reason)
	if len(result.Blocked) > 0 {
		result.Evidence.NotProved = append(result.Evidence.NotProved, "The network policy blocked "+
			strings.Join(result.Blocked[:min(len(result.Blocked), 5)], ", ")+
			". If a command needs it, add it to that command's egress in .github/errand.yml.")
	}
	addMending(&result, r.Repos[work.Target].Policy)
	linked, err := r.Repos[work.Target].Git.Linked(ctx, work.Head)
	if err != nil {
		return nil, err
	}
	result.Evidence.NotProved = append(result.Evidence.NotProved, linked.Gaps()...)
	if err := blob.PutFolder(ctx, r.Blobs, checked.Evidence, result.Files); err != nil {
		return nil, err
	}
	return checked, blob.WriteJSON(ctx, r.Blobs, checked.Evidence+".json", Findings{Evidence: result.Evidence, Measures: measures(r, result)})
}

// repairedFile is where a proof has the recipe that a model repaired.
const repairedFile = proof.ArtifactsDir + "/errand.yml"

// addMending puts first among what is not proved that the recipe was not the detected one, or that none worked.
func addMending(result *checks.Result, rules *policy.Policy) {
	sentence := rules.Mended.Sentence()
	if sentence == "" {
		return
	}
	if rules.Mended.By == policy.ByModel {
		sentence += " The proof has it as " + repairedFile + "."
		result.Files[repairedFile] = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(rules.RecipeFile())), nil }
	}
	result.Evidence.NotProved = slices.Insert(result.Evidence.NotProved, 0, sentence)
}

// Read returns what [Store] kept.
func Read(ctx context.Context, blobs blob.Store, checked *job.Checked) (Findings, error) {
	var found Findings
	err := blob.ReadJSON(ctx, blobs, checked.Evidence+".json", &found)
	return found, err
}

// Rewrite replaces what [Read] returns, for a later stage that adds to it.
func Rewrite(ctx context.Context, blobs blob.Store, checked *job.Checked, found Findings) error {
	return blob.WriteJSON(ctx, blobs, checked.Evidence+".json", found)
}

// NoteSigned keeps a proof's list of what is not proved, so that it can be shown without opening the proof.
func NoteSigned(ctx context.Context, blobs blob.Store, checked *job.Checked, notProved []string) error {
	found, err := Read(ctx, blobs, checked)
	if err != nil || slices.Equal(notProved, found.NotProved()) {
		return err
	}
	found.SignedNotProved = notProved
	return Rewrite(ctx, blobs, checked, found)
}

// NotProved returns the proof's list, or that of the checks until there is a proof.
func (f Findings) NotProved() []string {
	if f.SignedNotProved != nil {
		return f.SignedNotProved
	}
	return f.Evidence.NotProved
}

func measures(r *stage.Run, result checks.Result) []proof.Measure {
	var measures []proof.Measure
	if r.Job.Kind.Spec().MeasuresCoverage {
		measures = append(measures, result.Coverage)
	}
	measures = append(measures, result.Scanners...)
	if r.Job.Kind.Spec().RunsScanners && len(result.Scanners) == 0 {
		measures = append(measures, proof.Measure{Name: "Findings (no command reports SARIF)"})
	}
	return measures
}
