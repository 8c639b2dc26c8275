package message

import (
	"github.com/errand-bot/errand/jobs/internal/hidden"
	"github.com/errand-bot/errand/jobs/job"
)

// leftOutView is the data of the template "left_out".
type leftOutView struct {
	// Routine is what issue templates and pasted screenshots bring along. It goes in small print.
	Notable, Routine job.Omissions
	KeptTags         bool
	// Quoted are the omissions of kept tags that could carry an instruction.
	Quoted job.Omissions
}

// MaxQuote is the length to which the template cuts a quote.
func (leftOutView) MaxQuote() int { return job.MaxQuoteBytes }

// Sorted parts omissions by how much of a maintainer's attention they deserve.
func (jobView) Sorted(omissions job.Omissions) leftOutView {
	var view leftOutView
	for _, omission := range omissions {
		switch hidden.Kind(omission.What) {
		case hidden.KeptTag:
			view.KeptTags = true
			if omission.Quote != "" {
				view.Quoted = append(view.Quoted, omission)
			}
		case hidden.Comment, hidden.Attribute:
			view.Routine = append(view.Routine, omission)
		default:
			view.Notable = append(view.Notable, omission)
		}
	}
	return view
}

// Unreadable returns what could not be read for the agent. The agent chose some of the names, so they are withheld
// where its other words are.
func (v jobView) Unreadable() []string {
	if v.Withheld() && len(v.Thread.Request.Unreadable) > 0 {
		return []string{"some links"}
	}
	return v.Thread.Request.Unreadable
}
