package message

import (
	"testing"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

func TestAStatusShowsProgress(t *testing.T) {
	listed := func(r *job.Record) {
		r.Job.Checklist = job.Checklist{{Text: "Find the cause", Done: true}, {Text: "Tell @everyone\n### about `sum`"}}
		r.Job.Since = r.Job.Created.Add(4 * time.Minute)
	}
	progress := Progress{Now: time.Time{}.Add(65 * time.Minute), Usage: proof.Model{Turns: 9, SpendUSD: 0.42}, Log: "https://errand.example/log"}
	for name, r := range map[string]*job.Record{
		"running":  record(listed),
		"done":     record(listed, delivered),
		"withheld": record(listed, func(r *job.Record) { r.Job.ChecklistWithheld = true }),
	} {
		text, err := progress.Notice(job.Notice{Topic: job.AboutStatus}, r)
		golden(t, "status-progress-"+name, text, err)
	}
}
