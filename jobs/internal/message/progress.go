package message

import (
	"fmt"
	"time"

	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/proof"
)

// Progress is what a status says of a job beyond its record.
type Progress struct {
	Now   time.Time
	Usage proof.Model
	// Log is the address of the job's log, or empty.
	Log string
}

// Notice is [Notice] with the job's checklist, time and spend, if it is a status.
func (p Progress) Notice(notice job.Notice, record *job.Record) (string, error) {
	return render(jobView{Notice: notice, Progress: &p}, record)
}

// Figures are the job's time and spend, and the link to its log.
func (v jobView) Figures() []string {
	var figures []string
	switch v.Job.State {
	case job.Queued:
	case job.Running:
		figures = append(figures, roughly(v.Progress.Now.Sub(v.Job.Created))+" so far")
	default:
		figures = append(figures, roughly(v.Job.Since.Sub(v.Job.Created)))
	}
	switch usage := v.Progress.Usage; {
	case usage.Turns == 0:
	case usage.Unpriced:
		figures = append(figures, "price unknown")
	case usage.AtHighestPrice:
		figures = append(figures, fmt.Sprintf("at most $%.2f", usage.SpendUSD))
	default:
		figures = append(figures, fmt.Sprintf("$%.2f", usage.SpendUSD))
	}
	switch {
	case v.Progress.Log == "" || v.Job.LogRemoved:
	case v.Job.State.Live():
		figures = append(figures, "[Live log]("+v.Progress.Log+")")
	default:
		figures = append(figures, "[Log]("+v.Progress.Log+")")
	}
	return figures
}

// roughly leaves seconds out, since each new text costs an edit.
func roughly(d time.Duration) string {
	minutes := int(d / time.Minute)
	switch {
	case minutes < 1:
		return "Under a minute"
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}
