package work

import (
	"errors"
	"slices"

	"github.com/errand-bot/errand/jobs/internal/agent"
	"github.com/errand-bot/errand/jobs/internal/engine"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

// mayDoWithout reports whether the job can go on as if the agent had finished. It can if the agent was only given
// advice, and failed or reached a limit before it had changed a file: the change that was checked is still there.
func mayDoWithout(j *job.Job, err error, timeIsUp bool) bool {
	_, byModel := errors.AsType[*agent.Error](err)
	_, byEngine := errors.AsType[*engine.Error](err)
	_, atLimit := errors.AsType[*model.LimitError](err)
	return err != nil && (byModel || byEngine || atLimit || timeIsUp) && j.OnlyAdvised() &&
		slices.ContainsFunc(j.Work, func(w job.Work) bool { return w.Checked != nil })
}
