// Package checklist is the tool with which the agent states its steps and ticks them off, so that people can see how far
// it is without reading its log. The list is stored with the job, and nothing checks it.
package checklist

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/stage"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/plaintext"
	"github.com/errand-bot/errand/templates/markdown"
)

const (
	maxSteps     = 50
	maxStepBytes = 300
)

type arguments struct {
	Steps []string `json:"steps,omitempty"`
	Done  []int    `json:"done,omitempty"`
}

// Offer returns the tool.
func Offer(r *stage.Run) []agent.Tool {
	const description = "Show people your progress on longer work, beside other calls. steps replaces the list; done ticks steps by number, from 1."
	return []agent.Tool{agent.NewTool("checklist", description, func(ctx context.Context, args arguments) (agent.Reply, error) {
		list := slices.Clone(r.Job.Checklist)
		if len(args.Steps) > maxSteps {
			return agent.Reply{}, &agent.RefusedError{Reason: fmt.Sprintf("give at most %d steps", maxSteps)}
		} else if len(args.Steps) > 0 {
			list = Of(r, args.Steps)
		}
		for _, number := range args.Done {
			if number < 1 || number > len(list) {
				return agent.Reply{}, &agent.RefusedError{Reason: fmt.Sprintf("there is no step %d: the list has %d", number, len(list))}
			}
			list[number-1].Done = true
		}
		withheld := r.Confidential()
		err := r.Save(ctx, func(record *job.Record) { record.SetChecklist(list, withheld) })
		return agent.Reply{Text: fmt.Sprintf("%d of %d done.", list.Done(), len(list))}, err
	})}
}

// Of makes a checklist of the agent's steps, each as one short line that can be shown.
func Of(r *stage.Run, steps []string) job.Checklist {
	var list job.Checklist
	for _, step := range steps {
		text := strings.TrimSpace(plaintext.OneLine(r.Publishable(step)))
		list = append(list, job.Task{Text: markdown.Clip(maxStepBytes, text)})
	}
	return list
}
