package agent_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/errand-bot/errand/jobs/internal/agent"
	mt "github.com/errand-bot/errand/jobs/model/modeltest"
)

func TestOnlyCallsThatWereNotStoppedOnPurposeAreMadeAgain(t *testing.T) {
	for cause, commands := range map[error][]string{
		agent.ErrStopped:             {"slow"},
		errors.New("server is gone"): {"slow", "slow", "next"},
	} {
		eachProvider(t, func(t *testing.T, j *job) {
			j.script(mt.Bash("slow").And(mt.Bash("next")).And(finish), finish)
			ctx, stop := context.WithCancelCause(t.Context())
			j.workspace.shell = func() (agent.Result, error) { stop(cause); return agent.Result{}, ctx.Err() }
			_, err := j.try(ctx)
			require.ErrorIs(t, err, cause)

			j.workspace.shell = nil
			require.Equal(t, finished, j.run())
			require.Equal(t, commands, j.workspace.commands)
		})
	}
}
