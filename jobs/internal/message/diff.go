package message

import (
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/templates"
)

// Diff renders one of the comments that show a held change. Number counts from 1.
func Diff(part job.DiffPart, number, count int) (string, error) {
	return templates.Comment(string(job.AboutDiff), struct {
		job.DiffPart
		Number, Count int
	}{part, number, count})
}
